// Package inputs knows which files a saved plan depends on. A plan file holds the
// configuration, but the engine calls file() and its kin again at apply time. So
// the plan job traces those calls and records their files, and the apply job
// compares its own files with the record, or puts the recorded ones back.
package inputs

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
)

// docs/plans.md states these limits. An input past its limit is guarded by its
// checksum alone; a generated file past its limit fails the plan, since the apply needs it.
const (
	generatedLimit = 64 << 20
	inputLimit     = 16 << 20
	guessedLimit   = 1 << 20 // the part of inputLimit for files that may not be inputs at all
	// mostListed bounds the directory entries visited for a path that cannot be resolved, for a module's scripts, or for a glob.
	mostListed = 50_000
	// mostSearched bounds those visited in search of generated files that nothing names.
	mostSearched    = 20_000
	largestTemplate = 4 << 20
	// Every plan pays for the record of the files that are no inputs, so it has
	// tighter bounds: on the entries visited, and on the bytes hashed.
	mostOthers  = 10_000
	othersLimit = 256 << 20
)

// Watcher follows one planning run, to learn the inputs of its plan.
type Watcher struct {
	module *module.Module
	tree   tree
	// root is the root module. Outside the build directory it starts with "..", and has no inputs of its own.
	root    string
	start   int64
	ignored map[string]bool
	globs   []string
}

// Pipeline is what a put's keys say about files. Relative paths start at the build directory.
type Pipeline struct {
	// Ignored are files and directories such as var files and key files. They are
	// not inputs unless the configuration names them, and are never taken for generated.
	Ignored []string
	// Globs are those of plan_inputs.
	Globs []string
}

// Watch must be called after init and before planning. It reads no file: one
// that planning leaves alone is the same afterwards, and one that planning
// writes is known by its change time.
func Watch(m *module.Module, buildDir string, pipeline Pipeline) (*Watcher, error) {
	start, err := nextTick()
	if err != nil {
		return nil, fmt.Errorf("reading the file system's clock: %w", err)
	}
	w := &Watcher{module: m, tree: newTree(buildDir), start: start, globs: pipeline.Globs}
	w.root, _ = w.tree.rel(m.Root.Path)
	w.ignored = w.tree.names(append([]string{m.DataDir}, pipeline.Ignored...)...)
	return w, nil
}

// Finish returns the inputs of the plan that planned summarises, and one line
// for the build log about each thing that the saved plan cannot guard or carry.
func (w *Watcher) Finish(planned plan.Summary) (in plan.Inputs, notices []string, err error) {
	s, err := w.survey(w.trace(planned.Variables))
	if err != nil {
		return plan.Inputs{}, nil, err
	}
	in = plan.Inputs{Root: w.root, Modules: s.modules, Sets: distinctSets(s.sets), Covers: distinctSets(s.covers), Absent: distinct(s.absent)}
	if in.Generated, err = s.takeGenerated(planned.Paths); err != nil {
		return plan.Inputs{}, nil, err
	}
	if in.Files, err = s.record(); err != nil {
		return plan.Inputs{}, nil, err
	}
	if lock := path.Join(w.root, lockFile); w.tree.isFile(lock) {
		file, err := w.tree.load(lock)
		if err != nil {
			return plan.Inputs{}, nil, err
		}
		in.Lock = &file
	}
	in.Others = s.recordOthers(slices.Concat(in.Files, in.Generated))
	in.Ignored = slices.Sorted(maps.Keys(s.passedOver))
	return in, distinct(s.notices), nil
}

// record keeps the content of as many files as fit: the highest claims first,
// and among those the smallest files.
func (s *survey) record() ([]plan.File, error) {
	var files []plan.File
	room, guessedRoom := int64(inputLimit), int64(guessedLimit)
	for _, c := range slices.SortedFunc(maps.Values(s.files), (*candidate).compare) {
		size := c.info.Size()
		fits := size <= room && (!c.claim.isGuess() || size <= guessedRoom)
		file := plan.File{Path: c.path, Mode: c.info.Mode().Perm()}
		var err error
		switch {
		case c.claim == exists:
		case c.claim == configuration && fits:
			file = kept(file, c.loaded)
		case fits && !c.secret && s.tree.holds(c.path):
			file, err = s.tree.load(c.path)
		default:
			file.SHA256, err = s.tree.checksum(c.path)
		}
		if err != nil && c.claim.isGuess() { // the engine could not have read it either
			s.passedOver[c.path] = true
			continue
		}
		if err != nil {
			return nil, err
		}
		room -= int64(len(file.Content))
		if c.claim.isGuess() {
			guessedRoom -= int64(len(file.Content))
		}
		file.Optional, file.Covered = c.optional, !c.named
		files = append(files, file)
	}
	slices.SortFunc(files, func(a, b plan.File) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

// resolve returns where a path leads for the engine, which works in the root module.
func (w *Watcher) resolve(path string) string {
	return fspath.Resolve(w.module.Root.Path, cmp.Or(path, "."))
}

// input returns the name of a path that can be an input: one in the build
// directory that is there before init.
func (w *Watcher) input(abs string) (rel string, ok bool) {
	rel, inside := w.tree.rel(abs)
	_, downloaded := fspath.Within(w.module.DataDir, abs)
	return rel, inside && !downloaded && path.Base(rel) != lockFile
}
