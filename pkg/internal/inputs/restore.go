package inputs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
)

// RestoreInputs undoes changes: it puts back the planned content and removes
// what was added. It touches nothing unless the plan has all the content needed.
func RestoreInputs(buildDir string, changes []Change) error {
	var writes []plan.File
	var removals, lacking []string
	for _, change := range changes {
		switch {
		case change.Kind == Added:
			removals = append(removals, change.Path)
		case change.Kept:
			writes = append(writes, change.File)
		default:
			lacking = append(lacking, change.String())
		}
	}
	if len(lacking) > 0 {
		return &diagnose.Problem{
			Summary: "`on_changed_inputs: restore` cannot put back files whose content was not saved with the plan",
			Details: lacking,
			Advice: fmt.Sprintf("A plan keeps up to %d MiB of inputs, and none that may be secret. "+
				"Run the plan job again, or give this job the same versions of its inputs.", inputLimit>>20),
		}
	}
	return newTree(buildDir).restore(writes, removals)
}

// RestoreGenerated puts back the files that planning generated, and the lock
// file as it was, or its absence. Call it before init, and again afterwards,
// since init empties the directories of the modules that it downloads.
func RestoreGenerated(buildDir, moduleDir string, in plan.Inputs) error {
	t := newTree(buildDir)
	root, moved := t.relocate(in, moduleDir)
	var writes []plan.File
	for _, file := range in.Generated {
		file.Path = moved(file.Path)
		writes = append(writes, file)
	}
	var removals []string
	switch lock := path.Join(root, lockFile); {
	case !filepath.IsLocal(lock):
		// A module outside the build directory keeps the lock file that it has.
	case in.Lock != nil:
		writes = append(writes, plan.File{Path: lock, Mode: in.Lock.Mode, Content: in.Lock.Content})
	case in.Root != "":
		removals = append(removals, lock)
	}
	return t.restore(writes, removals)
}

// restore changes nothing if a path leads out of the build directory. os.Root
// enforces that too, but would stop half way and refuses every absolute link.
func (t tree) restore(writes []plan.File, removals []string) error {
	paths := slices.Clone(removals)
	for _, file := range writes {
		paths = append(paths, file.Path)
	}
	withoutLinks := map[string]string{}
	for _, rel := range paths {
		dir, inside := t.rel(fspath.Real(t.abs(path.Dir(rel))))
		if !inside || !filepath.IsLocal(rel) {
			return cannotRestore(rel, errors.New("the path leads out of the build directory"))
		}
		withoutLinks[rel] = path.Join(dir, path.Base(rel))
	}

	root, err := os.OpenRoot(string(t))
	if err != nil {
		return err
	}
	defer root.Close()
	for _, rel := range removals {
		if err := root.Remove(withoutLinks[rel]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return cannotRestore(rel, err)
		}
	}
	for _, file := range writes {
		if err := replace(root, withoutLinks[file.Path], file); err != nil {
			return cannotRestore(file.Path, err)
		}
	}
	return nil
}

// replace renames a new file into place, so a link there is replaced, not followed.
func replace(root *os.Root, name string, f plan.File) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	temporary := path.Join(path.Dir(name), ".restoring-"+rand.Text())
	defer func() { _ = root.Remove(temporary) }()
	if err := root.WriteFile(temporary, f.Content, 0o600); err != nil {
		return err
	}
	if err := root.Chmod(temporary, f.Mode.Perm()); err != nil {
		return err
	}
	return root.Rename(temporary, name)
}

func cannotRestore(rel string, err error) error {
	return &diagnose.Problem{
		Summary: fmt.Sprintf("cannot restore %q from the saved plan", rel),
		Details: []string{err.Error()},
		Advice:  "Give this job the same inputs as the plan job, or run the plan job again.",
		Err:     err,
	}
}
