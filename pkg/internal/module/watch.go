package module

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
)

// What a saved plan carries. An input past its limit is guarded by its checksum
// alone; a generated file past its limit fails the plan, since the apply needs it.
const (
	generatedLimit = 64 << 20
	inputLimit     = 16 << 20
	guessedLimit   = 1 << 20 // the part of inputLimit for files that may not be inputs at all
	// mostGuessed bounds the directory entries visited for a path that cannot be resolved.
	mostGuessed = 50_000
)

// Watch follows one planning run, to learn the inputs of its plan.
type Watch struct {
	module  *Module
	tree    tree
	root    string
	start   int64
	ignored map[string]bool
	notices []string
}

// Watch must be called after init and before planning. It reads no file: one
// that planning leaves alone is the same afterwards, and one that planning
// writes is known by its change time.
func (m *Module) Watch(buildDir string) (*Watch, error) {
	w := &Watch{module: m, tree: tree(physical(buildDir)), ignored: map[string]bool{}}
	// A module outside the build directory gets a path with "..", and no inputs of its own.
	w.root, _ = within(string(w.tree), m.root.path)
	var err error
	if w.start, err = nextTick(); err != nil {
		return nil, fmt.Errorf("reading the file system's clock: %w", err)
	}
	return w, nil
}

// Ignore names files that are not inputs unless the configuration names them,
// and are never taken for generated: var files, import files, key files named
// in `env`. Relative paths start at the build directory.
func (w *Watch) Ignore(paths ...string) {
	for _, p := range paths {
		if rel, ok := w.tree.rel(from(string(w.tree), p)); ok {
			w.ignored[rel] = true
		}
	}
}

// Notices returns, after Finish, one line for the build log about each thing
// that the saved plan cannot guard or carry.
func (w *Watch) Notices() []string { return distinct(w.notices) }

// Finish returns the inputs of the plan that planned summarises.
func (w *Watch) Finish(planned plan.Summary) (plan.Inputs, error) {
	s := w.survey(w.module.trace(planned.Variables, w.expand))
	in := plan.Inputs{Root: w.root, Sets: s.sets, Absent: distinct(s.absent), Ignored: distinct(s.ignored)}

	room := int64(inputLimit)
	configuration := map[string]bool{}
	for _, dir := range w.module.directories() {
		rel, ok := w.input(dir.path)
		if !ok {
			continue
		}
		in.Modules = append(in.Modules, rel)
		for _, f := range dir.files {
			name, _ := w.tree.rel(f.path)
			recorded := plan.File{Path: name, Mode: 0o644, SHA256: digest(f.content)}
			if info, ok := w.tree.regular(name); ok {
				recorded.Mode = info.Mode().Perm()
			}
			if size := int64(len(f.content)); size <= room {
				recorded.Kept, recorded.Content, room = true, f.content, room-size
			}
			in.Files, configuration[name] = append(in.Files, recorded), true
		}
	}

	var err error
	if in.Generated, err = w.generated(planned.Paths, s, configuration); err != nil {
		return plan.Inputs{}, err
	}
	for _, f := range in.Generated {
		delete(s.files, f.Path)
	}
	maps.DeleteFunc(s.files, func(name string, _ *candidate) bool { return configuration[name] })
	read, err := w.record(s.files, room)
	if err != nil {
		return plan.Inputs{}, err
	}
	in.Files = append(in.Files, read...)
	slices.SortFunc(in.Files, func(a, b plan.File) int { return strings.Compare(a.Path, b.Path) })

	if _, ok := w.tree.regular(path.Join(w.root, lockFile)); ok {
		lock, err := w.load(path.Join(w.root, lockFile))
		if err != nil {
			return plan.Inputs{}, err
		}
		in.Lock = &lock
	}
	return in, nil
}

// record keeps the content of as many files as fit: certain inputs before
// guessed ones, and small files first.
func (w *Watch) record(candidates map[string]*candidate, room int64) ([]plan.File, error) {
	var files []plan.File
	guessedRoom := int64(guessedLimit)
	for _, c := range slices.SortedFunc(maps.Values(candidates), (*candidate).compare) {
		size := c.info.Size()
		_, inside := w.tree.rel(physical(w.tree.abs(c.path)))
		f := plan.File{Path: c.path, Mode: c.info.Mode().Perm()}
		var err error
		switch {
		case c.claim == exists:
		case !c.secret && inside && size <= room && (c.claim == certain || size <= guessedRoom):
			f, err = w.load(c.path)
			room -= size
			if c.claim == guessed {
				guessedRoom -= size
			}
		default:
			if f.SHA256, err = w.tree.checksum(c.path); err != nil {
				err = unreadable(c.path, err)
			}
		}
		if err != nil && c.claim == guessed {
			continue // the engine could not have read it either
		}
		if err != nil {
			return nil, err
		}
		f.Optional = c.optional
		files = append(files, f)
	}
	return files, nil
}

func (w *Watch) load(rel string) (plan.File, error) {
	info, err := os.Stat(w.tree.abs(rel))
	if err != nil {
		return plan.File{}, unreadable(rel, err)
	}
	content, err := os.ReadFile(w.tree.abs(rel))
	if err != nil {
		return plan.File{}, unreadable(rel, err)
	}
	return plan.File{Path: rel, Mode: info.Mode().Perm(), SHA256: digest(content), Kept: true, Content: content}, nil
}

// input returns the name of a path that can be an input: one in the build
// directory that is there before init.
func (w *Watch) input(abs string) (string, bool) {
	rel, ok := w.tree.rel(abs)
	_, downloaded := within(physical(w.module.dataDir()), abs)
	return rel, ok && !downloaded && path.Base(rel) != lockFile
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func unreadable(rel string, err error) error {
	return &diagnose.Problem{
		Summary: fmt.Sprintf("cannot read %s, which the plan depends on", rel),
		Details: []string{err.Error()},
		Advice:  "Make the file readable, and run the job again.",
		Err:     err,
	}
}
