package backend

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"terraform-resource/pkg/internal/buildlog"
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
	// Unsaved is the file of a state that the engine could not write.
	Unsaved  string
	Stranded []engine.Window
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
	if b.scratch != nil { // on some backends even a read takes the lock
		b.stranded = append(b.stranded, b.scratch.Stranded()...)
	}
	saved := run.Unsaved != ""
	if saved {
		if err := b.recover(ctx, env, run); err != nil {
			return Settlement{}, err
		}
	}
	if run.KeepLock {
		lock, err := b.ownLock(ctx, workspace)
		if err != nil && !errors.Is(err, errByHand) {
			err = lockLeft(workspace, nil)
		}
		return Settlement{Repaired: saved, KeptLock: lock}, err
	}
	released, err := b.release(ctx, workspace)
	return Settlement{Repaired: saved || released}, err
}

// RecoveryVariable overrides how long saving a state is retried.
const RecoveryVariable = "TF_RESOURCE_RECOVERY_TIMEOUT"

// RecoveryTime is how long saving a state is retried.
func (s *Surroundings) RecoveryTime() time.Duration {
	if d, err := time.ParseDuration(s.Env[RecoveryVariable]); err == nil && d > 0 {
		return d
	}
	return 5 * time.Minute
}

// Persist repeats attempt with growing pauses until it works, is refused for good, or time is up.
func (s *Surroundings) Persist(ctx context.Context, what string, limit time.Duration, attempt func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 250*time.Millisecond, 15*time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, attempt() },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(limit),
		backoff.WithNotify(func(_ error, pause time.Duration) {
			s.Log.Printf("%s failed; trying again in %s.", what, buildlog.Duration(pause))
		}))
	return err
}

// brief is an error in one line.
func brief(workspace string, err error) string {
	return diagnose.Explain(err, false, diagnose.Situation{EnvName: workspace}).Summary
}
