package backend

import (
	"context"
	"errors"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
)

// Outcome is how the engine's work on a state ended.
type Outcome int

// The outcomes.
const (
	Incidental Outcome = iota // nothing was applied, though the state may have been written
	Applied
	Failed
)

// Run describes the engine's work in the user's directory.
type Run struct {
	Outcome Outcome
	// Engine did the work.
	Engine *engine.Engine
	// Start is the state before it.
	Start *state.Snapshot
	// Unsaved is the state that the engine could not write, if any.
	Unsaved *engine.Unsaved
	// Passphrase lets a state that can be kept nowhere else be printed.
	Passphrase string
	Stranded   []engine.Window
	// KeepLock leaves a lock of ours in place, as a warning that the state may lack objects.
	KeepLock bool
}

// ErrUnsaved is inside the error of a state that exists only on this machine.
var ErrUnsaved = errors.New("the state is not saved")

// Settlement is what Settle found and did.
type Settlement struct {
	// Repaired is set if it saved a state that the engine could not, or removed a lock that the engine had left.
	Repaired bool
	// KeptLock is the lock that KeepLock kept.
	KeptLock *diagnose.Lock
}

// Settle makes sure that a run's state is in the backend and its lock is gone.
func (b *Backend) Settle(ctx context.Context, env string, run Run) (Settlement, error) {
	workspace := b.workspace(env)
	b.stranded = append(b.stranded, run.Stranded...)
	saved := run.Unsaved != nil
	if saved {
		if err := b.recover(ctx, env, run); err != nil {
			return Settlement{}, err
		}
	}
	if len(b.stranded) > 0 { // the look for a lock takes an engine run
		b.avoidFullDisk(0)
	}
	if run.KeepLock {
		var lock *diagnose.Lock
		err := b.Attempt(ctx, func(ctx context.Context) (err error) {
			lock, err = b.ownLock(ctx, workspace)
			return err
		})
		if err != nil && !errors.Is(err, errByHand) {
			err = lockLeft(workspace, nil)
		}
		return Settlement{Repaired: saved, KeptLock: lock}, err
	}
	released, err := b.release(ctx, workspace)
	return Settlement{Repaired: saved || released}, err
}

// brief is an error in one line.
func brief(workspace string, err error) string {
	return diagnose.Explain(err, false, diagnose.Situation{EnvName: workspace}).Summary
}
