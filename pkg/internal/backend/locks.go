package backend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
)

// releaseTime bounds the attempts to release a lock of our own.
const releaseTime = 20 * time.Second

// holder returns the lock on a workspace, or nil.
func (b *Backend) holder(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	alias, name := b.alias(workspace)
	s, err := alias.writer(ctx)
	if err != nil {
		return nil, err
	}
	lock, err := s.Holder(ctx, name)
	if windows := s.Stranded(); len(windows) > 0 { // the look itself took the lock, and may have left it
		b.stranded = append(b.stranded, windows...)
		return nil, errors.Join(err, errors.New("the backend did not confirm an unlock"))
	}
	return lock, err
}

func (b *Backend) forceUnlock(ctx context.Context, workspace, id string) error {
	alias, name := b.alias(workspace)
	s, err := alias.writer(ctx)
	if err != nil {
		return err
	}
	defer s.Stranded() // it speaks of unlocking, but takes no lock
	return s.Unlock(ctx, name, id)
}

// Unlock removes the lock with the given id, and no other. It reports whether there was one.
func (b *Backend) Unlock(ctx context.Context, env, id string) (bool, error) {
	workspace := b.workspace(env)
	if alias, _ := b.alias(workspace); alias == b {
		// Looking for the lock would create the workspace.
		if exists, err := b.exists(ctx, workspace); !exists {
			return false, err
		}
	}
	lock, err := b.holder(ctx, workspace)
	switch {
	case lock == nil:
		return false, err
	case lock.ID == "":
		return false, &diagnose.Problem{
			Summary: fmt.Sprintf("the state of %q is locked, but the %s backend does not name the lock", env, b.Type),
			Advice:  "The lock was not touched. With pg, it ends with the connection of the run that holds it.",
		}
	case lock.ID != id:
		return false, &diagnose.Problem{
			Summary: fmt.Sprintf("the lock on %q is not the one in lock_id", env),
			Details: []string{"lock_id  " + id, "held     " + lock.ID + ", by " + lock.Holder()},
			Advice:  "The lock was not touched. Remove it only if that run is over.",
		}
	}
	return true, b.forceUnlock(ctx, workspace, id)
}

// ownLock returns the lock on a workspace if a run of this step left it there.
func (b *Backend) ownLock(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	if len(b.stranded) == 0 {
		return nil, nil
	}
	lock, err := b.holder(ctx, workspace)
	if lock == nil || !slices.ContainsFunc(b.stranded, func(w engine.Window) bool { return w.Owns(*lock) }) {
		return nil, err
	}
	return lock, nil
}

// guarded runs a write in the scratch directory, and releases a lock that it leaves behind.
func (b *Backend) guarded(ctx context.Context, workspace string, write func() error) error {
	err := write()
	windows := b.scratch.Stranded()
	if len(windows) == 0 {
		return err
	}
	b.stranded = append(b.stranded, windows...)
	return errors.Join(err, b.release(ctx, workspace))
}

// release removes this step's own lock, if there is one.
func (b *Backend) release(ctx context.Context, workspace string) error {
	var own *diagnose.Lock
	err := b.Persist(ctx, "Releasing the lock", min(releaseTime, b.RecoveryTime()), func() error {
		lock, err := b.ownLock(ctx, workspace)
		if lock == nil {
			return err
		}
		own = lock
		if err := b.forceUnlock(ctx, workspace, lock.ID); err != nil {
			return err
		}
		b.Log.Printf("Released the lock that this put had left on %q.", workspace)
		return nil
	})
	if err == nil {
		b.stranded = nil
		return nil
	}
	if own == nil {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("this put may have left a lock on %q", workspace),
			Advice:  "If so, the next put will print the `action: unlock` step that removes it.",
		}
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("this put could not release its lock on %q", workspace),
		Advice:  "Once the backend is back, remove it:\n\n" + diagnose.UnlockStep(workspace, own.ID),
	}
}
