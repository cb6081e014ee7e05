package vars

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"terraform-resource/pkg/internal/module"
)

// Overrides returns the planned values that must override the var files which the engine loads by itself.
// It refuses a file that cannot be used, since nothing keeps the engine from loading it, even to apply a saved plan.
func Overrides(buildDir string, m *module.Module, planned map[string]json.RawMessage) (map[string]json.RawMessage, error) {
	sources := autoFiles(buildDir, m.Root.Path, nil, &report{})
	faults := &report{}
	for _, from := range sources {
		if from.err != nil {
			faults.unreadable(from.err)
		}
	}
	overrides := map[string]json.RawMessage{}
	for name, loaded := range finalValues(Input{}, sources) {
		if value, isPlanned := planned[name]; isPlanned && !computes(loaded.entry, value) {
			overrides[name] = value
		}
	}
	_, err := faults.conclude()
	return overrides, err
}

// computes reports whether an entry is an expression with this result. Such an entry must not be overridden, since
// an expression can give a list or a map, which to the engine differ from the tuple or object that JSON gives.
// A literal comes back from JSON as it was, so overriding one is harmless.
func computes(e entry, result json.RawMessage) bool {
	if !e.value.contains(func(n *node) bool { return n.kind == kindComputed }) {
		return false
	}
	file, _ := hclsyntax.ParseConfig([]byte(e.source), "", hcl.InitialPos) // it has been parsed before
	attributes, _ := file.Body.JustAttributes()
	if attributes[e.key] == nil {
		return false
	}
	value, _ := attributes[e.key].Expr.Value(nil) // what cannot be evaluated is unknown, and has no JSON form
	text, err := ctyjson.Marshal(value, value.Type())
	return err == nil && bytes.Equal(text, result)
}

// autoFiles reads the var files that the engine loads by itself, in its order.
func autoFiles(buildDir, moduleDir string, varFiles []string, report *report) []*source {
	listing, _ := os.ReadDir(moduleDir) // the engine reports a directory that it cannot read
	var first, rest []*source
	for _, file := range listing {
		name := file.Name()
		path := shown(buildDir, filepath.Join(moduleDir, name))
		listed := slices.ContainsFunc(varFiles, func(listed string) bool { return filepath.Clean(listed) == path })
		switch {
		case module.IsAutoLoaded(name) && strings.Contains(name, ".auto."):
			rest = append(rest, autoFile(buildDir, path, report))
		case module.IsAutoLoaded(name):
			first = append(first, autoFile(buildDir, path, report))
		case module.IsAutoLoaded(strings.ToLower(name)) && !listed:
			report.add(suspicion, path+": the engine does not load this file, because of the upper case in its name; rename it or add it to `var_files`")
		}
	}
	return append(first, rest...)
}

// autoFile takes the bytes as they are, because the engine does: it decodes nothing, and passes over any byte in a comment.
func autoFile(buildDir, path string, report *report) *source {
	from := &source{kind: fromAutoFile, name: path}
	data, err := readFile(buildDir, path)
	text := strings.TrimPrefix(data, byteOrderMark)
	switch flaw := unloadable(path, data); {
	case err != nil:
	case isEncrypted(text): // an encrypted .tfvars file is JSON, but renaming it would not help
		err = errEncrypted
	case flaw != "":
		from.err = fmt.Errorf("%s: the engine loads this file itself and %s", path, flaw)
		return from
	default:
		err = from.parse(text, report)
	}
	from.err = inFile("terraform_source", path, err)
	return from
}

// unloadable says why every engine rejects a file. No flag keeps an engine from
// loading it, and its own error shows the content.
func unloadable(path, data string) string {
	const orRename = ", or give it a name that is not loaded automatically and add it to `var_files`"
	isJSON := strings.HasSuffix(path, ".json")
	switch {
	case strings.Contains(data, "\x00"), isJSON && !isText(data):
		return "reads only UTF-8; save it as UTF-8"
	case isJSON && strings.HasPrefix(data, byteOrderMark):
		return "rejects a byte order mark in JSON; save it without one" + orRename
	case isJSON && strings.TrimSpace(data) == "":
		return "rejects empty JSON; put {} in it" + orRename
	case !isJSON && startsAsJSON(strings.TrimPrefix(data, byteOrderMark)):
		return "takes it for HCL; add .json to its name" + orRename
	}
	return ""
}
