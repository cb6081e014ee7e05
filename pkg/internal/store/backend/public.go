package backend

import (
	"encoding/json"
	"net/url"
	"strings"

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
