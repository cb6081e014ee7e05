package vars

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"terraform-resource/internal/files"
	"terraform-resource/internal/lazy"
)

// writeFiles writes one file for each source that has the last word on some
// variable, named after it so that the engine's messages can be traced.
func writeFiles(in Input, sources []*source, final map[string]assignment) ([]string, error) {
	var paths []string
	for _, from := range sources {
		entries := slices.DeleteFunc(slices.Clone(from.entries), func(e entry) bool { return final[e.key].from != from })
		var content []byte
		var err error
		extension := ".tfvars"
		switch {
		case from.kind == fromHCL && from.isUnparsed() && in.Only == nil: // an unparsed file cannot be cut down to some variables
			content = []byte(from.unparsed)
		case from.kind == fromHCL && len(entries) > 0:
			content = renderHCL(entries)
		case (from.kind == fromData || from.kind == fromOutputs) && len(entries) > 0:
			extension = ".tfvars.json"
			content, err = renderJSON(jsonValue(&node{kind: kindMap, entries: entries}))
		default:
			continue
		}
		var path string
		if err == nil {
			path, err = writeFile(in.OutDir, from.name, extension, content)
		}
		if err != nil {
			return nil, fmt.Errorf("writing the variables from %s: %w", from.name, err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// WritePlanned writes the values that a plan holds as one var file in dir. The engine has already checked them.
func WritePlanned(dir string, values map[string]json.RawMessage) (string, error) {
	content, err := renderJSON(values)
	if err != nil {
		return "", err
	}
	return writeFile(dir, "saved-plan", ".tfvars.json", content)
}

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9._-]+`)

// writeFile creates a new file of mode 0600.
func writeFile(dir, name, extension string, content []byte) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	safeName := unsafeInName().ReplaceAllString(filepath.Base(name), "-")
	return files.WriteTemp(dir, fmt.Sprintf("%.60s-*%s", safeName, extension), content)
}

// renderHCL keeps each variable as it was typed, and on its own line number.
func renderHCL(entries []entry) []byte {
	var out bytes.Buffer
	line := 1
	for _, e := range entries {
		out.WriteString(strings.Repeat("\n", max(0, e.line-line)))
		out.WriteString(e.source)
		line = e.line + strings.Count(e.source, "\n")
	}
	return out.Bytes()
}

// joinsNext covers the characters that form one grapheme with whatever follows
// them. The engines' JSON scanner would take a closing quote for part of it.
var joinsNext = lazy.Regexp(`[\x{600}-\x{605}\x{6DD}\x{70F}\x{890}\x{891}\x{8E2}\x{D4E}\x{11000}-\x{11FFF}]`)

// renderJSON writes a value to a line, because the engine quotes whole lines in
// its errors. Strings in a JSON var file are never templates.
func renderJSON(variables any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(variables); err != nil {
		return nil, errNotJSON // the encoder's message quotes the value
	}
	return joinsNext().ReplaceAllFunc(out.Bytes(), func(character []byte) (escaped []byte) {
		for _, unit := range utf16.Encode(bytes.Runes(character)) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		return escaped
	}), nil
}

func jsonValue(n *node) any {
	switch n.kind {
	case kindNull:
		return nil
	case kindBool:
		return n.text == "true"
	case kindNumber:
		return json.Number(n.text)
	case kindList:
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = jsonValue(item)
		}
		return items
	case kindMap:
		members := make(map[string]any, len(n.entries))
		for _, e := range n.entries {
			members[e.key] = jsonValue(e.value)
		}
		return members
	default:
		return n.text
	}
}
