package toolchain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
)

// versionFile is what a version manager's file says about one kind of engine.
type versionFile struct {
	kind Kind
	// name is the path from the input, with the input's own name in front.
	name string
	text string
}

// findVersionFile returns the nearest file that speaks of the wanted kind, or
// of either when the pipeline names none. It is nil if there is none.
func findVersionFile(r Request) (*versionFile, error) {
	if r.ModuleDir == "" {
		return nil, nil
	}
	kinds := []Kind{Terraform, OpenTofu}
	if r.Kind != "" {
		kinds = []Kind{r.Kind}
	}
	input := r.InputDir
	dir, inside := fspath.Within(input, r.ModuleDir)
	if !inside {
		input, dir = r.ModuleDir, "."
	}
	for {
		file, err := versionFileIn(input, dir, kinds)
		if file != nil || err != nil || dir == "." {
			return file, err
		}
		dir = filepath.Dir(dir)
	}
}

// versionFileIn prefers an engine's own file to .tool-versions, which has a line for each tool.
func versionFileIn(input, dir string, kinds []Kind) (*versionFile, error) {
	for _, place := range []struct {
		kind       Kind
		file, tool string
	}{
		{Terraform, ".terraform-version", ""},
		{OpenTofu, ".opentofu-version", ""},
		{Terraform, ".tool-versions", "terraform"},
		{OpenTofu, ".tool-versions", "opentofu"},
	} {
		if !slices.Contains(kinds, place.kind) {
			continue
		}
		name := filepath.Join(filepath.Base(input), dir, place.file)
		content, err := readText(filepath.Join(input, dir, place.file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, &diagnose.Problem{Summary: "cannot read " + name, Details: []string{err.Error()}, Advice: "Make it a text file in UTF-8, or remove it.", Err: err}
		}
		if text := entry(content, place.tool); text != "" {
			return &versionFile{kind: place.kind, name: name, text: text}, nil
		}
	}
	return nil, nil
}

// readText lets bytes that are not UTF-8 pass: .tool-versions belongs to other
// tools too, and such a byte in one of their lines or in a comment does no harm.
func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	// No tool's name would match in such a file, so its version would be ignored.
	if strings.Contains(text, "\x00") {
		return "", errors.New("it holds zero bytes, as UTF-16 without a byte order mark does")
	}
	return text, err
}

// entry returns the first version listed for tool, or the first line when tool is empty.
func entry(content, tool string) string {
	for line := range strings.Lines(content) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		switch {
		case tool == "" && len(fields) > 0:
			return strings.Join(fields, " ")
		case len(fields) > 1 && fields[0] == tool:
			return fields[1]
		}
	}
	return ""
}

// demand reads the file's text, including the keywords of tfenv, tenv and asdf.
func (f *versionFile) demand(required demands) (demand, error) {
	label := fmt.Sprintf("%q in %s", f.text, f.name)
	text := f.text
	switch text {
	case "latest", "latest-stable", "latest-allowed", "system":
		return demand{label: label}, nil
	case "min-required":
		v := required.lowest(f.kind.oldest())
		for v != nil && f.kind.defect(v) != "" {
			v = required.lowest(nextPatch(v))
		}
		if v == nil || len(required) == 0 {
			return demand{label: label}, nil
		}
		text = v.String()
	}
	var d demand
	var err error
	if expression, ok := strings.CutPrefix(text, "latest:"); ok {
		d.label = label
		d.pattern, err = regexp.Compile(expression)
	} else {
		d, err = pinned(label, text)
	}
	if err != nil {
		// The text stays out of the log: the file may be a link to anything.
		return demand{}, &diagnose.Problem{
			Summary: fmt.Sprintf("%s does not hold a version of %s", f.name, f.kind.Title()),
			Advice:  fmt.Sprintf("Write a version such as %s there, or set `engine_version`, which takes precedence.", f.kind.defaultRelease()),
		}
	}
	return d, nil
}
