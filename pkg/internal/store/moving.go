package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/store/bucket"
)

// moving is a backend with a former `storage` behind it. Reads fall back to the
// bucket while the backend has nothing, and opening for writing moves the state across.
type moving struct {
	workspaces
	old *storage
}

func (m moving) Using(access backend.Access) Store {
	return moving{workspaces{m.Backend.Using(access)}, m.old.using(access)}
}

func (m moving) Close() {
	m.workspaces.Close()
	m.old.Close()
}

func (moving) Keys() string { return "`backend_config` and `migrated_from_storage`" }

// vacant reports whether the backend has no state yet. A workspace that was
// created and never written counts, since a move can be cut off there.
func (m moving) vacant(ctx context.Context, name string, s *state.Snapshot, depth state.Depth) (bool, error) {
	if s != nil && s.Serial > 1 {
		return false, nil
	}
	if s == nil || depth == state.Whole {
		return s.Empty(), nil
	}
	s, err := m.workspaces.Read(ctx, name, state.Whole)
	return err == nil && s.Empty(), err
}

// either returns what read finds in the backend or, failing that, in the bucket.
func (m moving) either(ctx context.Context, name string, depth state.Depth, read func(Reader) (*state.Snapshot, error)) (*state.Snapshot, error) {
	snapshot, err := read(m.workspaces)
	if err != nil {
		return nil, err
	}
	if vacant, err := m.vacant(ctx, name, snapshot, depth); !vacant {
		return snapshot, err
	}
	if depth == state.Head { // a version needs only the object's time, so it is not downloaded
		old, err := m.old.head(ctx, name)
		return cmp.Or(old, snapshot), err
	}
	if old, err := read(m.old); old != nil || err != nil {
		return old, err
	}
	// A rival may have moved it between our look at the backend and our look at the bucket.
	retired, err := m.old.bucket.Stat(ctx, name+migratedSuffix)
	if !retired.Exists() {
		return snapshot, err
	}
	m.Forget()
	return read(m.workspaces)
}

func (m moving) Read(ctx context.Context, name string, depth state.Depth) (*state.Snapshot, error) {
	return m.either(ctx, name, depth, func(r Reader) (*state.Snapshot, error) { return r.Read(ctx, name, depth) })
}

func (m moving) Fetch(ctx context.Context, name string, depth state.Depth, file string) (*state.Snapshot, error) {
	return m.either(ctx, name, depth, func(r Reader) (*state.Snapshot, error) { return r.Fetch(ctx, name, depth, file) })
}

func (m moving) Newest(ctx context.Context, name string) (string, *state.Snapshot, error) {
	return newest(m, name, func() (*state.Snapshot, error) { return m.Read(ctx, name, state.Head) })
}

func (m moving) Names(ctx context.Context) ([]string, error) {
	names, err := m.workspaces.Names(ctx)
	if err != nil {
		return nil, err
	}
	old, err := m.old.Names(ctx)
	return append(names, old...), err
}

// Open leaves the state where it is, so a put that only looks works on the bucket's copy.
func (m moving) Open(ctx context.Context, name string) (Environment, error) {
	snapshot, err := m.Read(ctx, name, state.Whole)
	if err != nil {
		return Environment{}, err
	}
	found := m.environment(name)
	found.home = unmoved{m.workspaces, m}
	if snapshot != nil && !snapshot.Modified.IsZero() { // only a state in a bucket has a time
		found.home, found.MustMove = unmoved{m.old, m}, true
	}
	return found.at(snapshot)
}

// unmoved is the home of an environment whose move may still be to do, or to finish.
type unmoved struct {
	home
	moving moving
}

func (u unmoved) makeWritable(ctx context.Context, found Environment) (Environment, error) {
	return u.moving.move(ctx, found)
}

// move copies the state into the backend, reads it back, and only then renames
// the old object. Each step can be repeated, so a move that was cut off finishes.
func (m moving) move(ctx context.Context, found Environment) (Environment, error) {
	name := found.Name
	moved := m.environment(name)
	// A copy that has been through the reader is decrypted and in a format that the engine pushes whole.
	file := m.Disk.Path("moving.tfstate")
	old, err := m.old.Fetch(ctx, name, state.Whole, file)
	switch {
	case err != nil && !bucket.IsMissing(err):
		return found, err
	case old == nil && !found.Before.Empty(): // it was moved long ago, and the bucket may have been cleared away since
		return moved.at(found.Before)
	case err != nil:
		return found, err
	case old == nil:
		if _, err := m.Create(ctx, name); err != nil {
			return found, err
		}
		return moved.Reopen(ctx) // a rival may have moved it since our look at the backend
	}

	var pushErr error
	if found.MustMove {
		m.Log.Printf("Moving %s into the backend.", m.old.currentURL())
		if _, err := m.Create(ctx, name); err != nil {
			return found, err
		}
		pushErr = m.Push(ctx, name, file)
	}
	// Also after a failed push: it is refused when a rival has moved the same state and gone on.
	moved, err = moved.Reopen(ctx)
	if err != nil {
		return found, errors.Join(pushErr, err)
	}
	if difference := continues(old, moved.Before); difference != nil {
		return found, cmp.Or(pushErr, m.notACopy(name, difference))
	}
	moved.Rewritten = found.MustMove
	return moved, m.retire(ctx, name)
}

func (m moving) notACopy(name string, difference error) error {
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the backend's state of %q is not a copy of %s", name, m.old.currentURL()),
		Details: []string{"In the backend, " + difference.Error() + "."},
		Advice:  "Both were kept. Decide which is right: rename the object to end in " + migratedSuffix + ", or delete the workspace.",
	}
}

// continues returns nil if copied is old, or a later state of it. A push itself raises the serial by one.
func continues(old, copied *state.Snapshot) error {
	switch {
	case copied != nil && copied.Lineage == old.Lineage && copied.Serial > old.Serial+1:
		return nil
	case copied != nil && copied.Lineage == old.Lineage && copied.Serial < old.Serial:
		return fmt.Errorf("the serial is %d, behind the object's %d", copied.Serial, old.Serial)
	}
	return errors.Join(state.SameObjects(old, copied), state.SameOutputs(old, copied))
}

func (m moving) retire(ctx context.Context, name string) error {
	if err := m.old.bucket.Upload(ctx, name+migratedSuffix, m.old.file); err != nil {
		return err
	}
	// The older object goes first, so that a cut in between never leaves only that one.
	current, older := m.old.current.Name, name+taintedSuffix
	if current == older {
		older = name + stateSuffix
	}
	for _, object := range []string{older, current} {
		if err := m.old.bucket.Delete(ctx, object); err != nil {
			return err
		}
	}
	m.Log.Printf("The backend's copy matches; the old object is now %s.", m.old.bucket.URL(name+migratedSuffix))
	return nil
}
