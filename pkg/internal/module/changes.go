package module

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/plan"
)

// The kinds of Change.
const (
	Changed = "changed"
	Added   = "added"
	Removed = "removed"
)

// Change is an input that is not as it was when the plan was made.
type Change struct {
	Path, Kind string
	// Planned is the path in the plan job, if `terraform_source` was elsewhere there.
	Planned string
}

// relocation maps the paths of a plan to this build. The engine resolves them
// from the root module, so they move with it when its input has another name.
type relocation struct{ planned, current string }

func relocate(t tree, moduleDir string, in plan.Inputs) relocation {
	current, _ := within(string(t), physical(from(string(t), moduleDir)))
	return relocation{planned: in.Root, current: current}
}

func (r relocation) path(planned string) string {
	rel, err := filepath.Rel(r.planned, planned)
	if r.planned == "" || err != nil {
		return planned
	}
	return path.Join(r.current, filepath.ToSlash(rel))
}

// Changes compares the build directory, before init, with the inputs of a plan.
func Changes(buildDir, moduleDir string, openTofu bool, in plan.Inputs) ([]Change, error) {
	t := tree(physical(buildDir))
	moved := relocate(t, moduleDir, in)
	changes := map[string]Change{}
	known := map[string]bool{}
	for _, f := range in.Generated {
		known[moved.path(f.Path)] = true
	}
	for _, name := range in.Ignored {
		known[moved.path(name)] = true
	}

	for _, f := range in.Files {
		change := Change{Path: moved.path(f.Path)}
		known[change.Path] = true
		var err error
		if change.Kind, err = t.compare(change.Path, f); err != nil {
			return nil, err
		}
		if change.Path != f.Path {
			change.Planned = f.Path
		}
		if change.Kind != "" {
			changes[change.Path] = change
		}
	}

	var present []string
	for _, dir := range in.Modules {
		for _, name := range configurationFiles(t.abs(moved.path(dir)), openTofu) {
			present = append(present, path.Join(moved.path(dir), name))
		}
	}
	for _, set := range in.Sets {
		set.Dir = moved.path(set.Dir)
		matches, _ := t.matches(set)
		present = append(present, matches...)
	}
	for _, name := range in.Absent {
		present = append(present, moved.path(name))
	}
	for _, name := range present {
		if _, ok := t.regular(name); ok && !known[name] {
			changes[name] = Change{Path: name, Kind: Added}
		}
	}
	return slices.SortedFunc(maps.Values(changes), func(a, b Change) int { return strings.Compare(a.Path, b.Path) }), nil
}

// compare returns the kind of change, or "" if there is none.
func (t tree) compare(rel string, planned plan.File) (string, error) {
	if _, ok := t.regular(rel); !ok {
		input, _, nested := strings.Cut(rel, "/")
		if _, err := os.Stat(t.abs(input)); planned.Optional && nested && os.IsNotExist(err) {
			return "", nil
		}
		return Removed, nil
	}
	if planned.SHA256 == "" {
		return "", nil
	}
	checksum, err := t.checksum(rel)
	if err != nil {
		return "", unreadable(rel, err)
	}
	if checksum != planned.SHA256 {
		return Changed, nil
	}
	return "", nil
}
