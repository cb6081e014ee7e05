package backend

import (
	"context"
	"errors"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
)

// ErrUnsaved is inside the error of a state that exists only on this machine.
var ErrUnsaved = errors.New("the state is not saved")

// Settlement is what Settle found and did.
type Settlement struct {
	// Repaired is set if it saved a state that the engine could not, or removed a lock that the engine had left.
	Repaired bool
	// KeptLock is a lock of ours that was left in place, as a warning that the state may lack objects.
	KeptLock *diagnose.Lock
}

// Settle makes sure that the state of a run that began at before is in the backend, and that its lock is gone.
func (b *Backend) Settle(ctx context.Context, name string, before *state.Snapshot, run engine.Result) (Settlement, error) {
	workspace := b.Workspace(name)
	b.lockWindows = append(b.lockWindows, run.LockWindows...)
	recovered := run.Unsaved != nil
	if recovered {
		if err := b.recover(ctx, name, before, *run.Unsaved); err != nil {
			return Settlement{}, err
		}
	}
	if len(b.lockWindows) > 0 { // the look for a lock takes an engine run
		b.Disk.makeRoom(0, b.Log)
	}
	if diedWhileChanging(run) {
		lock, err := b.findKeptLock(ctx, workspace)
		return Settlement{Repaired: recovered, KeptLock: lock}, err
	}
	released, err := b.release(ctx, workspace)
	return Settlement{Repaired: recovered || released}, err
}

// diedWhileChanging leaves out an abort, after which users expect the next build to run.
func diedWhileChanging(run engine.Result) bool {
	failure := run.Failure()
	return failure != nil && failure.Kind().Died() && !failure.Interrupted && run.MayHaveBegun()
}

func (b *Backend) findKeptLock(ctx context.Context, workspace string) (lock *diagnose.Lock, err error) {
	err = b.Attempt(ctx, func(ctx context.Context) (err error) {
		lock, err = b.ownLock(ctx, workspace)
		return err
	})
	if err != nil && !errors.Is(err, errByHand) {
		err = b.lockLeft(workspace, nil)
	}
	return lock, err
}
