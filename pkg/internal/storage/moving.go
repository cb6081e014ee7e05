package storage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
)

// Moving is a backend with a former `storage` behind it. Reads fall back to
// the bucket while the backend has nothing, and Open moves the state across.
type Moving struct {
	*backend.Backend
	old *Storage
	// moved is set once the bucket no longer matters; inBucket while the last read came from it.
	moved, inBucket bool
}

// NewMoving touches nothing.
func NewMoving(to *backend.Backend, from *Storage) *Moving { return &Moving{Backend: to, old: from} }

// Close releases both sides.
func (m *Moving) Close() {
	m.Backend.Close()
	m.old.Close()
}

// vacant reports whether the backend has no state yet. A workspace that was
// created and never written counts, since a move can be cut off there.
func (m *Moving) vacant(ctx context.Context, env string, s *state.Snapshot, depth state.Depth) (bool, error) {
	if m.moved || s != nil && s.Serial > 1 {
		return false, nil
	}
	if s == nil || depth == state.Whole {
		return s.Empty(), nil
	}
	s, err := m.Backend.Read(ctx, env, state.Whole)
	return err == nil && s.Empty(), err
}

func (m *Moving) either(ctx context.Context, env string, depth state.Depth, fromBackend, fromBucket func() (*state.Snapshot, error)) (*state.Snapshot, error) {
	m.inBucket = false
	snapshot, err := fromBackend()
	if err != nil {
		return nil, err
	}
	if vacant, err := m.vacant(ctx, env, snapshot, depth); !vacant {
		return snapshot, err
	}
	old, err := fromBucket()
	if old != nil || err != nil {
		m.inBucket = true
		return old, err
	}
	if depth == state.Head {
		return snapshot, nil
	}
	// A rival may have moved it between our look at the backend and our look at the bucket.
	if retired, err := m.old.bucket.stat(ctx, env+migratedSuffix); err != nil {
		return nil, err
	} else if retired.exists() {
		m.Forget()
		return fromBackend()
	}
	return snapshot, nil
}

// Read returns the state from the backend, or else from the bucket.
func (m *Moving) Read(ctx context.Context, env string, depth state.Depth) (*state.Snapshot, error) {
	return m.either(ctx, env, depth,
		func() (*state.Snapshot, error) { return m.Backend.Read(ctx, env, depth) },
		func() (*state.Snapshot, error) { return m.old.Read(ctx, env, depth) })
}

// Fetch is Read with a copy of the state in file.
func (m *Moving) Fetch(ctx context.Context, env string, depth state.Depth, file string) (*state.Snapshot, error) {
	return m.either(ctx, env, depth,
		func() (*state.Snapshot, error) { return m.Backend.Fetch(ctx, env, depth, file) },
		func() (*state.Snapshot, error) { return m.old.Fetch(ctx, env, depth, file) })
}

// Newest returns the head of env's state, wherever it is.
func (m *Moving) Newest(ctx context.Context, env string) (string, *state.Snapshot, error) {
	snapshot, err := m.either(ctx, env, state.Head,
		func() (*state.Snapshot, error) { return m.Backend.Read(ctx, env, state.Head) },
		func() (*state.Snapshot, error) {
			_, snapshot, err := m.old.head(ctx, env)
			return snapshot, err
		})
	return env, snapshot, err
}

// Names lists the environments of both sides.
func (m *Moving) Names(ctx context.Context) ([]string, error) {
	names, err := m.Backend.Names(ctx)
	if err != nil {
		return nil, err
	}
	old, err := m.old.Names(ctx)
	return append(names, old...), err
}

// Target points at the bucket's copy for a put that looks without moving.
func (m *Moving) Target(ctx context.Context, env string, user *engine.Engine) (backend.Target, error) {
	if m.inBucket {
		return m.old.Target(ctx, env, user)
	}
	return m.Backend.Target(ctx, env, user)
}

// Open moves the state into the backend, reads it back, and only then renames
// the old object. Each step can be repeated, so a move that was cut off finishes.
func (m *Moving) Open(ctx context.Context, env string, current *state.Snapshot) (bool, error) {
	// A copy that has been through the reader is decrypted and in a format that the engine pushes whole.
	file := filepath.Join(m.TempDir, "moving.tfstate")
	old, err := m.old.Fetch(ctx, env, state.Whole, file)
	if code(err) == "NoSuchBucket" && !current.Empty() { // it was cleared away after the move
		old, err = nil, nil
	}
	if err != nil {
		return false, err
	}
	if old == nil {
		m.moved = true
		// A rival may have moved it between our look at the backend and our look at the bucket.
		_, err := m.Backend.Open(ctx, env, current)
		return current.Empty(), err
	}

	var pushErr error
	if m.inBucket {
		m.Log.Printf("Moving %s into the backend.", m.old.bucket.url(m.old.current.name))
		if _, err := m.Backend.Open(ctx, env, nil); err != nil {
			return false, err
		}
		pushErr = m.Push(ctx, env, file)
	}
	// Also after a failed push: it is refused when a rival has moved the same state and gone on.
	copied, err := m.Backend.Read(ctx, env, state.Whole)
	if err != nil {
		return false, errors.Join(pushErr, err)
	}
	if err := continues(old, copied); err != nil && pushErr != nil {
		return false, pushErr
	} else if err != nil {
		return false, &diagnose.Problem{
			Summary: fmt.Sprintf("the backend's state of %q is not a copy of %s", env, m.old.bucket.url(m.old.current.name)),
			Details: []string{"In the backend, " + err.Error() + "."},
			Advice:  "Both were kept. Decide which is right: rename the object to end in " + migratedSuffix + ", or delete the workspace.",
		}
	}
	m.moved, m.inBucket = true, false
	return true, m.retire(ctx, env)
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

func (m *Moving) retire(ctx context.Context, env string) error {
	if err := m.old.bucket.upload(ctx, env+migratedSuffix, m.old.file); err != nil {
		return err
	}
	// The older object first, so that a cut in between never leaves only that one.
	older := env + taintedSuffix
	if m.old.current.name == older {
		older = env + stateSuffix
	}
	for _, name := range []string{older, m.old.current.name} {
		if err := m.old.bucket.delete(ctx, name); err != nil {
			return err
		}
	}
	m.Log.Printf("The backend's copy matches; the old object is now %s.", m.old.bucket.url(env+migratedSuffix))
	return nil
}
