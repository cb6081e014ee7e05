package inputs

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
)

// Kind says how an input differs from the plan's.
type Kind string

// The kinds of Change.
const (
	Changed Kind = "changed"
	Added   Kind = "added"
	Removed Kind = "removed"
)

// Change is an input that is not as it was when the plan was made.
type Change struct {
	Kind Kind
	// File is as it was planned, but has the path of this build. An added file has only that path.
	plan.File
}

// String returns the change as one line of a list.
func (c Change) String() string { return fmt.Sprintf("%-8s %s", c.Kind, c.Path) }

// relocate returns the root module of this build, and a function that maps the
// paths of a plan to this build. The engine resolves them from the root module,
// so they move with it when its input has another name than in the plan job.
func (t tree) relocate(in plan.Inputs, moduleDir string) (root string, moved func(string) string) {
	root, _ = t.rel(module.RealPath(environ.Resolve(string(t), moduleDir)))
	return root, func(planned string) string {
		rel, err := filepath.Rel(in.Root, planned)
		if in.Root == "" || err != nil {
			return planned
		}
		return path.Join(root, rel)
	}
}

// Changes compares the build directory, before init, with the inputs of a plan. They are sorted by path.
func Changes(buildDir, moduleDir string, dialect module.Dialect, in plan.Inputs) ([]Change, error) {
	t := newTree(buildDir)
	_, moved := t.relocate(in, moduleDir)
	var changes []Change
	for _, file := range in.Files {
		file.Path = moved(file.Path)
		kind, err := t.compare(file)
		if err != nil {
			return nil, err
		}
		if kind != "" {
			changes = append(changes, Change{kind, file})
		}
	}

	known := map[string]bool{}
	for _, file := range slices.Concat(in.Files, in.Generated) {
		known[moved(file.Path)] = true
	}
	for _, name := range in.Ignored {
		known[moved(name)] = true
	}
	var watched []string
	for _, dir := range in.Modules {
		for _, name := range module.Files(t.abs(moved(dir)), dialect) {
			watched = append(watched, path.Join(moved(dir), name))
		}
	}
	for _, set := range in.Sets {
		set.Dir = moved(set.Dir)
		matches, _ := t.matches(set)
		watched = append(watched, matches...)
	}
	for _, name := range in.Absent {
		watched = append(watched, moved(name))
	}
	for _, name := range distinct(watched) {
		if !known[name] && t.isFile(name) {
			changes = append(changes, Change{Added, plan.File{Path: name}})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, nil
}

// compare returns the kind of change, or "" if there is none.
func (t tree) compare(planned plan.File) (Kind, error) {
	if !t.isFile(planned.Path) {
		input, _, nested := strings.Cut(planned.Path, "/")
		if _, err := os.Stat(t.abs(input)); planned.Optional && nested && os.IsNotExist(err) {
			return "", nil
		}
		return Removed, nil
	}
	if planned.SHA256 == "" { // the configuration only asks whether it exists
		return "", nil
	}
	checksum, err := t.checksum(planned.Path)
	if err != nil || checksum == planned.SHA256 {
		return "", err
	}
	return Changed, nil
}
