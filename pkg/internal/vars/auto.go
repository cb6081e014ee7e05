package vars

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/module"
)

// AutoLoaded names the variables that are set in the var files which the engine
// loads by itself. It refuses a file that cannot be used, since nothing keeps
// the engine from loading it, even to apply a saved plan.
func AutoLoaded(buildDir string, m *module.Module) ([]string, error) {
	var names []string
	faults := &report{}
	for _, from := range autoFiles(buildDir, m.Root.Path, nil, &report{}) {
		if from.err != nil {
			faults.unreadable(from.err)
		}
		for _, e := range from.entries {
			names = append(names, e.key)
		}
	}
	_, err := faults.conclude()
	return names, err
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
