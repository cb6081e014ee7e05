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
	return map[string]string{"host": settings["host"], "port": settings["port"], "dbname": settings["dbname"]}
}

// withLoginOf gives a version's connection string the login and the options of a reader's own.
// The place keeps its spelling, since a saved plan records a digest of that.
func withLoginOf(named, own string) string {
	login, place := connectionSettings(own), connectionSettings(named)
	if place["dbname"] == "" && place["user"] != login["user"] { // another user would mean another database
		return named
	}
	delete(login, "host")
	delete(login, "port")
	delete(login, "dbname")
	if u, err := url.Parse(named); err == nil && u.Scheme != "" {
		return urlWith(u, login)
	}
	for _, name := range slices.Sorted(maps.Keys(login)) { // of two settings, the later wins
		named += " " + name + "=" + quoteSetting(login[name])
	}
	return named
}

func quoteSetting(value string) string {
	if !strings.ContainsAny(value, " \t\n'\\") {
		return value
	}
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
}

func urlWith(u *url.URL, settings map[string]string) string {
	query := u.Query()
	for name, value := range settings {
		query.Set(name, value)
	}
	if user := cmp.Or(query.Get("user"), u.User.Username()); query.Has("password") {
		u.User = url.UserPassword(user, query.Get("password"))
	} else if user != "" {
		u.User = url.User(user)
	}
	query.Del("user")
	query.Del("password")
	u.RawQuery = strings.ReplaceAll(query.Encode(), "%2F", "/") // a direct read looks for plain paths
	return u.String()
}

var settingQuotes = lazy.Regexp(`^'|'$|\\(.)`)

// connectionSettings reads either form of a connection string, and leaves out what is empty.
func connectionSettings(text string) map[string]string {
	settings := map[string]string{}
	if u, err := url.Parse(text); err == nil && u.Scheme != "" {
		settings["host"], settings["port"], settings["dbname"] = u.Hostname(), u.Port(), strings.TrimPrefix(u.Path, "/")
		settings["user"] = u.User.Username()
		settings["password"], _ = u.User.Password()
		for name := range u.Query() {
			settings[name] = u.Query().Get(name)
		}
	} else {
		for _, setting := range connectionSetting().FindAllStringSubmatch(text, -1) {
			settings[setting[1]] = settingQuotes().ReplaceAllString(setting[2], "$1")
		}
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}
