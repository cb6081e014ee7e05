package backend

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/config"
)

// public returns what may be shown of the named settings, in one spelling.
func (d Definition) public(names []string) map[string]json.RawMessage {
	settings := map[string]json.RawMessage{}
	for _, name := range names {
		if given(d.Settings[name]) {
			settings[name] = publicPart(name, d.Settings[name])
		}
	}
	return settings
}

func publicPart(name string, raw json.RawMessage) json.RawMessage {
	var list []json.RawMessage
	var text string
	switch block := config.Block(raw); {
	case name == "tags": // a list, or a map with the user's own keys
	case block != nil:
		return encode(Definition{Settings: block}.public(publicMembers[name]))
	case json.Unmarshal(raw, &list) == nil:
		for i, item := range list {
			list[i] = publicPart(name, item)
		}
		return encode(list)
	case json.Unmarshal(raw, &text) != nil:
	case name == "conn_str":
		return encode(publicConnectionString(text))
	case name == "address" && !strings.Contains(text, "://"): // consul's has no scheme, and may still have a login
		return encode(text[strings.LastIndex(text, "@")+1:])
	default:
		return encode(publicURL(text))
	}
	return encode(raw)
}

// publicURL drops the login and the query of text that is a URL. It keeps the question mark, to show that there was one.
func publicURL(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	u, err := url.Parse(text)
	if err != nil { // its password cannot be told from the rest
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath, ForceQuery: u.RawQuery != "" || u.ForceQuery}).String()
}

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
	parts := map[string]string{}
	if u, err := url.Parse(text); err == nil && u.Scheme != "" {
		parts["host"], parts["port"], parts["dbname"] = u.Hostname(), u.Port(), strings.TrimPrefix(u.Path, "/")
		for name := range u.Query() {
			parts[name] = u.Query().Get(name)
		}
	} else {
		for _, setting := range connectionSetting().FindAllStringSubmatch(text, -1) {
			parts[setting[1]] = strings.Trim(setting[2], "'")
		}
	}
	if parts["dbname"] == "" { // the database is then named after the user
		return nil
	}
	return map[string]string{"host": parts["host"], "port": parts["port"], "dbname": parts["dbname"]}
}
