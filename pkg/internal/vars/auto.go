package vars

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// autoFiles reads the var files that the engine loads by itself, in its order.
func autoFiles(in Input, report *report) []*source {
	listing, _ := os.ReadDir(in.ModuleDir) // the engine reports a directory that it cannot read
	var first, rest []*source
	for _, file := range listing {
		name := file.Name()
		path := relative(in.BuildDir, filepath.Join(in.ModuleDir, name))
		switch {
		case isAutoLoaded(name) && strings.Contains(name, ".auto."):
			rest = append(rest, autoFile(in.BuildDir, path, report))
		case isAutoLoaded(name):
			first = append(first, autoFile(in.BuildDir, path, report))
		case isAutoLoaded(strings.ToLower(name)) && !in.lists(path):
			report.add(doubt, path+": the engine does not load this file, because of the upper case in its name; rename it or add it to `var_files`")
		}
	}
	return append(first, rest...)
}

func isAutoLoaded(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

func (in Input) lists(path string) bool {
	for _, listed := range in.VarFiles {
		if filepath.Clean(listed) == path {
			return true
		}
	}
	return false
}

func autoFile(buildDir, path string, report *report) *source {
	from := &source{kind: fromAutoFile, name: path}
	data, err := readFile(buildDir, path)
	if err == nil {
		err = from.parse(data, report)
	}
	// An encrypted .tfvars file is JSON, but renaming it would not help.
	if flaw := unloadable(path, data); flaw != "" && !errors.Is(err, errEncrypted) {
		from.err = fmt.Errorf("%s: the engine loads this file itself and %s, or give it a name that is not loaded automatically and add it to `var_files`", path, flaw)
	} else if err != nil {
		from.err = inFile("terraform_source", path, err)
	}
	return from
}

// unloadable says why every engine rejects a file that var_files would accept.
// No flag keeps an engine from loading it, and its own error shows the content.
func unloadable(path string, data []byte) string {
	isJSON := strings.HasSuffix(path, ".json")
	switch {
	case data == nil:
		return ""
	case wideEncoding(data) != nil:
		return "reads only UTF-8; save it as UTF-8"
	case isJSON && bytes.HasPrefix(data, []byte(byteOrderMark)):
		return "rejects a byte order mark in JSON; save it without one"
	case isJSON && len(bytes.TrimSpace(data)) == 0:
		return "rejects empty JSON; put {} in it"
	case !isJSON && startsAsJSON(strings.TrimPrefix(string(data), byteOrderMark)):
		return "takes it for HCL; add .json to its name"
	}
	return ""
}
