package secret

import (
	"encoding/json"
	"strings"

	"terraform-resource/internal/lazy"
)

// Decode returns the value that text spells in JSON, or nil.
func Decode(text string) any {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

// document returns the object or list that text spells in JSON, or nil. The engine
// prints such a string as jsonencode({...}), so its whole text never appears, but its parts do.
func document(text string) any {
	if start := strings.TrimSpace(text); !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return nil
	}
	return Decode(text)
}

// All returns every part of a decoded JSON value that is known to be a secret.
func All(value any) []string {
	var all []string
	switch value := value.(type) {
	case json.Number:
		return []string{string(value)}
	case string:
		inside := document(value)
		// Google's key file holds its project and e-mail address too, and plans are full of those.
		if members, _ := inside.(map[string]any); members["type"] == "service_account" {
			return append(Naming(Setting).In("", inside), value)
		}
		return append(append(All(inside), inURLs(value)...), value)
	case []any:
		for _, item := range value {
			all = append(all, All(item)...)
		}
	case map[string]any:
		for _, member := range value {
			all = append(all, All(member)...)
		}
	}
	return all
}

var fileName = lazy.Regexp(`^[\w./~-]+\.(json|pem|key|p12|pfx|ya?ml)$`)

// In returns the parts of a decoded JSON value that its name, or the name of a
// member, suggests to be secrets, and the credentials inside its URLs.
func (suggests Naming) In(name string, value any) []string {
	var all []string
	switch value := value.(type) {
	case json.Number:
		return suggests.In(name, string(value))
	case string:
		if suggests(name) && !fileName().MatchString(value) {
			all = append(all, value)
		}
		all = append(all, suggests.In("", document(value))...)
		all = append(all, inURLs(value)...)
	case []any:
		for _, item := range value {
			all = append(all, suggests.In(name, item)...)
		}
	case map[string]any:
		if suggests(name) {
			return All(value)
		}
		for memberName, member := range value {
			all = append(all, suggests.In(memberName, member)...)
		}
	}
	return all
}
