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
	if !MayBeDocument(text) {
		return nil
	}
	return Decode(text)
}

// MayBeDocument reports whether text starts as a JSON object or list does.
func MayBeDocument(text string) bool {
	start := strings.TrimSpace(text)
	return strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
}

// Strings returns the strings and numbers at any depth of a decoded JSON value.
func Strings(value any) []string {
	var all []string
	switch value := value.(type) {
	case json.Number:
		return []string{string(value)}
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			all = append(all, Strings(item)...)
		}
	case map[string]any:
		for _, member := range value {
			all = append(all, Strings(member)...)
		}
	}
	return all
}

// Marked returns the secrets in a value that the engine has marked sensitive. One secret marks all
// that is made from it, so inside JSON text only the members with a secret's name count by themselves.
func Marked(value any) []string {
	all := Strings(value)
	for _, text := range all {
		all = append(all, Naming(Setting).In("", text)...)
	}
	return all
}

// All returns every part of a value that the user has given as a secret, also inside JSON text.
func All(value any) []string {
	all := Marked(value)
	for _, text := range Strings(value) {
		inside := document(text)
		// Google's key file holds its project and e-mail address too, and plans are full of those.
		if members, _ := inside.(map[string]any); members["private_key"] == nil || members["type"] != "service_account" {
			all = append(all, All(inside)...)
		}
	}
	return all
}

var fileName = lazy.Regexp(`^[\w./~-]+\.(json|pem|key|p12|pfx|ya?ml)$`)

// In returns the parts of a decoded JSON value that its name, or the name of a
// member, suggests to be secrets, and the credentials inside its URLs and connection strings.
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
		all = append(all, inConnectionString(value)...)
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
