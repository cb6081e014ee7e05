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
	dir, err := filepath.Rel(input, r.ModuleDir)
	if err != nil || !filepath.IsLocal(dir) {
		input, dir = r.ModuleDir, "."
	}
	for ; ; dir = filepath.Dir(dir) {
		if file, err := versionFileIn(input, dir, kinds); file != nil || err != nil || dir == "." {
			return file, err
		}
	}
}

func versionFileIn(input, dir string, kinds []Kind) (*versionFile, error) {
	for _, shared := range []bool{false, true} {
		for _, kind := range kinds {
			base, tool := "."+string(kind)+"-version", ""
			if shared {
				base, tool = ".tool-versions", string(kind)
			}
			name := filepath.Join(filepath.Base(input), dir, base)
			content, err := os.ReadFile(filepath.Join(input, dir, base))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				return nil, &diagnose.Problem{Summary: "cannot read " + name, Details: []string{err.Error()}, Advice: "Repair or remove it.", Err: err}
			}
			if text := entry(string(content), tool); text != "" {
				return &versionFile{kind: kind, name: name, text: text}, nil
			}
		}
	}
	return nil, nil
}

// entry returns the first version listed for tool, or the first line when tool is empty.
func entry(content, tool string) string {
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		switch fields := strings.Fields(line); {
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

// onlyTofuFiles reports whether Terraform would take the module for an empty one.
func onlyTofuFiles(dir string) bool {
	entries, _ := os.ReadDir(dir) // the engine reports a directory that it cannot read
	has := func(extension string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			name := strings.TrimSuffix(e.Name(), ".json")
			stem, ok := strings.CutSuffix(name, extension)
			return ok && !strings.HasPrefix(name, ".") && stem != "override" && !strings.HasSuffix(stem, "_override")
		})
	}
	return has(".tofu") && !has(".tf")
}
