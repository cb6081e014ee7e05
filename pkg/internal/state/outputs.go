package state

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
	"terraform-resource/internal/shell"
	"terraform-resource/pkg/internal/secret"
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
			var text bytes.Buffer
			_ = output.writeJSON(&text) // a buffer never fails
			values[name] = text.Bytes()
		}
	}
	return values
}

// WriteJSON writes the outputs as one compact object, and a line break.
func (s *Snapshot) WriteJSON(w io.Writer) error {
	out := bufio.NewWriter(w) // it remembers the first error
	_, _ = out.WriteString("{")
	separator := ""
	for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
		_, _ = fmt.Fprintf(out, "%s%s:", separator, JSON(name))
		_ = s.Outputs[name].writeJSON(out)
		separator = ","
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

// WithoutLargeValues returns a snapshot whose large outputs have no text. They can still be measured and compared.
func (s *Snapshot) WithoutLargeValues() *Snapshot {
	if s == nil || !slices.ContainsFunc(slices.Collect(maps.Values(s.Outputs)), Output.isLarge) {
		return s
	}
	light := *s
	light.Outputs = map[string]Output{}
	for name, output := range s.Outputs {
		if output.isLarge() {
			output.pieces = nil
		}
		light.Outputs[name] = output
	}
	return &light
}

// WithOutputs returns a snapshot with only the outputs that keep lets through.
func (s *Snapshot) WithOutputs(keep func(name string) bool) *Snapshot {
	if s == nil {
		return nil
	}
	fewer := *s
	fewer.Outputs = maps.Clone(s.Outputs)
	maps.DeleteFunc(fewer.Outputs, func(name string, _ Output) bool { return !keep(name) })
	return &fewer
}

// TellSecrets gives mask the strings inside sensitive outputs and attributes, except those that another output
// shows anyway. They come a few at a time, since all of them together are another copy of a large list.
func (s *Snapshot) TellSecrets(mask func(secrets ...string)) {
	if s == nil {
		return
	}
	public := map[string]bool{}
	for _, output := range s.Outputs {
		if !output.Sensitive && !output.isLarge() { // its strings would be another copy of it
			output.eachString(func(text string) { public[text] = true })
		}
	}
	tell := func(secrets []string) {
		mask(slices.DeleteFunc(secrets, func(text string) bool { return public[text] })...)
	}
	tell(slices.Clone(s.sensitiveAttributes))
	for _, output := range s.Outputs {
		if output.Sensitive {
			output.eachString(func(text string) { tell(secret.Marked(text)) })
		}
	}
}

var notInShellName = lazy.Regexp(`^[0-9]|[^A-Za-z0-9_]`)

// WriteShellScript writes the outputs as name='value' lines. Characters that a
// shell name cannot hold become underscores. It returns the outputs left
// out: those with a NUL, and those whose changed name is taken.
func (s *Snapshot) WriteShellScript(w io.Writer) (omitted []string, err error) {
	out := bufio.NewWriter(w) // it remembers the first error
	taken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
		output := s.Outputs[name]
		variable := notInShellName().ReplaceAllString(name, "_")
		_, exact := s.Outputs[variable]
		hasNUL := slices.ContainsFunc(output.pieces, func(piece string) bool { return strings.Contains(piece, "\x00") })
		if variable == "" || taken[variable] || exact && variable != name || hasNUL {
			omitted = append(omitted, name)
			continue
		}
		taken[variable] = true
		_, _ = out.WriteString(variable + "=")
		_ = output.writeQuoted(out, "'", shell.Escape)
		_, _ = out.WriteString("\n")
	}
	return omitted, out.Flush()
}
