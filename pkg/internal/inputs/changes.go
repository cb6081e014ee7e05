package inputs

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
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
	root, _ = t.rel(fspath.Real(fspath.Resolve(string(t), moduleDir)))
	return root, func(planned string) string {
		rel, err := filepath.Rel(in.Root, planned)
		if in.Root == "" || err != nil {
			return planned
		}
		return path.Join(root, rel)
	}
}

// Differences are the ways in which a build directory differs from that of a plan. Both lists are sorted by path.
type Differences struct {
	Inputs []Change
	// Others concern the files around the inputs, which the plan is not known to depend on.
	Others []Change
}

// comparison is one call of Compare. Its paths are those of this build.
type comparison struct {
	tree  tree
	moved func(planned string) string
	// known are the files that are not to be reported as added.
	known map[string]bool
	// ignored is what this put names for its own ends, and passedOver what the put that planned left out.
	ignored, passedOver map[string]bool
}

// Compare compares the build directory, before init, with the inputs of a plan. ignored is as in Pipeline.
func Compare(buildDir, moduleDir string, dialect module.Dialect, in plan.Inputs, ignored []string) (Differences, error) {
	t := newTree(buildDir)
	c := &comparison{tree: t, known: map[string]bool{}, ignored: t.names(ignored...), passedOver: map[string]bool{}}
	_, c.moved = t.relocate(in, moduleDir)
	for _, file := range slices.Concat(in.Files, in.Generated) {
		c.known[c.moved(file.Path)] = true
	}
	for _, name := range in.Ignored {
		c.known[c.moved(name)] = true
		c.passedOver[c.moved(name)] = true
	}

	changes, err := c.changed(in.Files)
	if err != nil {
		return Differences{}, err
	}
	found := Differences{Inputs: slices.Concat(changes, c.added(c.watched(in, dialect)), c.addedToCovers(in.Covers))}
	if in.Others != nil {
		found.Others = c.others(*in.Others)
	}
	byPath := func(a, b Change) int { return strings.Compare(a.Path, b.Path) }
	slices.SortFunc(found.Inputs, byPath)
	slices.SortFunc(found.Others, byPath)
	return found, nil
}

func (c *comparison) ignores(rel string) bool { return c.ignored[rel] || c.passedOver[rel] }

func (c *comparison) changed(files []plan.File) ([]Change, error) {
	var changes []Change
	for _, file := range files {
		file.Path = c.moved(file.Path)
		if file.Covered && c.ignored[file.Path] {
			continue
		}
		kind, err := c.tree.compare(file)
		if err != nil {
			return nil, err
		}
		if kind != "" {
			changes = append(changes, Change{kind, file})
		}
	}
	return changes, nil
}

// watched returns the paths at which the engine would notice a new file.
func (c *comparison) watched(in plan.Inputs, dialect module.Dialect) []string {
	var watched []string
	for _, dir := range in.Modules {
		for _, name := range module.Files(c.tree.abs(c.moved(dir)), dialect) {
			watched = append(watched, path.Join(c.moved(dir), name))
		}
	}
	for _, set := range in.Sets {
		set.Dir = c.moved(set.Dir)
		matches, _ := c.tree.matches(set, func(rel string) bool { return set.Guessed && c.passedOver[rel] })
		watched = append(watched, matches...)
	}
	for _, name := range in.Absent {
		watched = append(watched, c.moved(name))
	}
	return watched
}

func (c *comparison) addedToCovers(covers []plan.FileSet) []Change {
	var changes []Change
	for _, set := range covers {
		set.Dir = c.moved(set.Dir)
		matches, complete := c.tree.covered(set, c.ignores)
		if !complete {
			changes = append(changes, outgrown(set.Dir))
		}
		changes = append(changes, c.added(matches)...)
	}
	return changes
}

// added returns the files among names that are new, each only the first time that it is asked.
func (c *comparison) added(names []string) []Change {
	var changes []Change
	for _, name := range names {
		if !c.known[name] && c.tree.isFile(name) {
			c.known[name] = true
			changes = append(changes, Change{Added, plan.File{Path: name}})
		}
	}
	return changes
}

// outgrown stands for the new files of a directory that could be listed when the plan was made, and now has too many.
func outgrown(dir string) Change {
	return Change{Changed, plan.File{Path: fmt.Sprintf("%s, which now has over %d entries", dir, mostListed)}}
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
