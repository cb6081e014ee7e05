package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// JSON renders a decoded value compactly, with sorted keys, exact numbers and no HTML escaping.
func JSON(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded from JSON encodes again
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Text renders a string as it is and anything else as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return string(JSON(value))
}

// OutputValues returns each output as JSON.
func (s *Snapshot) OutputValues() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	if s != nil {
		for name, output := range s.Outputs {
			values[name] = JSON(output.Value)
		}
	}
	return values
}

// Secrets returns the strings inside sensitive outputs, except those that
// another output shows anyway.
func (s *Snapshot) Secrets() []string {
	if s == nil {
		return nil
	}
	var secret []string
	public := map[string]bool{}
	for _, output := range s.Outputs {
		if output.Sensitive {
			secret = append(secret, Strings(output.Value)...)
			continue
		}
		for _, text := range Strings(output.Value) {
			public[text] = true
		}
	}
	return slices.DeleteFunc(secret, func(text string) bool { return public[text] })
}

// Strings returns the strings at any depth of a decoded value.
func Strings(value any) []string {
	var all []string
	switch value := value.(type) {
	case string:
		all = append(all, value)
	case []any:
		for _, item := range value {
			all = append(all, Strings(item)...)
		}
	case map[string]any:
		for _, item := range value {
			all = append(all, Strings(item)...)
		}
	}
	return all
}

var notInShellName = lazy.Regexp(`^[0-9]|[^A-Za-z0-9_]`)

// ShellScript renders the outputs as name='value' lines. Characters that a
// shell name cannot hold become underscores. It also returns the outputs left
// out: those with a NUL, and those whose changed name is taken.
func (s *Snapshot) ShellScript() (script []byte, omitted []string) {
	taken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
		variable := notInShellName().ReplaceAllString(name, "_")
		text := Text(s.Outputs[name].Value)
		_, exact := s.Outputs[variable]
		if variable == "" || taken[variable] || exact && variable != name || strings.Contains(text, "\x00") {
			omitted = append(omitted, name)
			continue
		}
		taken[variable] = true
		script = append(script, variable+"='"+strings.ReplaceAll(text, "'", `'\''`)+"'\n"...)
	}
	return script, omitted
}
