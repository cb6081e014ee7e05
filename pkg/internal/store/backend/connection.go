package backend

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// connectionSetting is one `name = value` of a connection string, as libpq reads it.
var connectionSetting = lazy.Regexp(`([^\s=]+)\s*=\s*('(?:[^'\\]|\\.)*'|(?:[^\s\\]|\\.)*)`)

func publicConnectionString(text string) string {
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		var kept []string
		for _, setting := range connectionSetting().FindAllStringSubmatch(text, -1) {
			if slices.Contains(publicConnection, setting[1]) {
				kept = append(kept, setting[1]+"="+setting[2])
			}
		}
		return strings.Join(kept, " ")
	}
	u, err := url.Parse(text)
	if err != nil || strings.Contains(u.Path, "@") { // a slash in the password has ended the host early
		return ""
	}
	query := u.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return !slices.Contains(publicConnection, name) })
	public := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawQuery: query.Encode()}
	if u.User != nil {
		public.User = url.User(u.User.Username())
	}
	return public.String()
}

// sameDatabase reports whether two public connection strings differ at most in how they log in.
func sameDatabase(a, b string) bool {
	first, second := databaseOf(a), databaseOf(b)
	return first != nil && maps.Equal(first, second)
}

// databaseOf returns the parts of a public connection string that choose the database, or nil if it names none.
func databaseOf(text string) map[string]string {
	settings := connectionSettings(text)
	if settings["dbname"] == "" { // the database is then named after the user
		return nil
	}
	parts := map[string]string{}
	for _, name := range databaseKeys {
		parts[name] = strings.Trim(settings[name], "'")
	}
	return parts
}

var databaseKeys = []string{"host", "port", "dbname"}

// withDatabaseOf returns a connection string with the login and the options of own, for the database of other.
func withDatabaseOf(own, other string) string {
	settings, place := connectionSettings(own), connectionSettings(other)
	place["dbname"] = cmp.Or(place["dbname"], place["user"])
	for _, name := range databaseKeys {
		settings[name] = place[name]
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if settings[name] != "" {
			pairs = append(pairs, name+"="+settings[name])
		}
	}
	return strings.Join(pairs, " ")
}

var escapeSetting = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// connectionSettings reads either form of a connection string. Each value is spelt as it would follow `name=`.
func connectionSettings(text string) map[string]string {
	settings := map[string]string{}
	u, err := url.Parse(text)
	if err != nil || u.Scheme == "" {
		for _, setting := range connectionSetting().FindAllStringSubmatch(text, -1) {
			settings[setting[1]] = setting[2]
		}
		return settings
	}
	password, _ := u.User.Password()
	plain := map[string]string{
		"host": u.Hostname(), "port": u.Port(), "dbname": strings.TrimPrefix(u.Path, "/"), "user": u.User.Username(), "password": password,
	}
	for name := range u.Query() {
		plain[name] = u.Query().Get(name)
	}
	for name, value := range plain {
		if value != "" {
			settings[name] = "'" + escapeSetting.Replace(value) + "'"
		}
	}
	return settings
}
