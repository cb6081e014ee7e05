package backend

import (
	"context"
	"errors"
	"fmt"
	"os"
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

// Settle makes sure that a run's state is in the backend and its lock is gone.
// It returns the lock that KeepLock kept.
func (b *Backend) Settle(ctx context.Context, env string, run Run) (*diagnose.Lock, error) {
	workspace := b.workspace(env)
	b.stranded = append(b.stranded, run.Stranded...)
	if run.Unsaved != "" {
		if err := b.recover(ctx, env, run); err != nil {
			return nil, err
		}
	}
	if run.KeepLock {
		return b.ownLock(ctx, workspace)
	}
	return nil, b.release(ctx, workspace)
}

// recover writes the state that the engine could not.
func (b *Backend) recover(ctx context.Context, env string, run Run) error {
	workspace := b.workspace(env)
	b.Log.Warnf("the engine could not write the state. Trying again for up to %s.", buildlog.Duration(b.RecoveryTime()))

	// Reading it through a backend also decrypts it, as push requires.
	plain, err := b.tempFile("unsaved-*.tfstate")
	if err != nil {
		return b.unsaved(workspace, run.Unsaved, nil, err)
	}
	unsaved, err := New(Local(run.Unsaved), b.Surroundings).Fetch(ctx, Default, state.Whole, plain)
	if unsaved == nil {
		return b.unsaved(workspace, run.Unsaved, nil, errors.Join(err, errors.New("the engine's file cannot be read")))
	}

	var own *diagnose.Lock
	saved := func(current *state.Snapshot) bool {
		return state.SameObjects(unsaved, current) == nil && current.Serial >= unsaved.Serial && (run.Start == nil || current.Serial > run.Start.Serial)
	}
	err = b.Persist(ctx, "Saving the state", b.RecoveryTime(), func() error {
		lock, err := b.ownLock(ctx, workspace)
		if err != nil {
			return err
		}
		own = lock
		current, err := b.Read(ctx, env, state.Whole)
		if err != nil || saved(current) { // an earlier write arrived, and only its reply was lost
			return err
		}
		if err := state.Supersedes(unsaved, run.Start, current); err != nil {
			return backoff.Permanent(err)
		}
		// While our own lock stands, it keeps rivals out. Without it, we must not wait behind one and then push.
		options := engine.PushOptions{Unlocked: own != nil, NoWait: true, Force: own != nil && current != nil && current.Serial == unsaved.Serial}
		if err := b.pushOnce(ctx, workspace, plain, options); err != nil {
			return err
		}
		if current, err = b.Read(ctx, env, state.Whole); err != nil {
			return err
		}
		return state.SameObjects(unsaved, current)
	})
	if err != nil {
		return b.unsaved(workspace, run.Unsaved, own, err)
	}
	b.Log.Printf("The state is saved and was read back.")
	return os.Remove(run.Unsaved)
}

func (b *Backend) pushOnce(ctx context.Context, workspace, file string, o engine.PushOptions) error {
	if o.Unlocked {
		b, workspace = b.alias(workspace)
	}
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	err = s.Push(ctx, workspace, file, o)
	b.stranded = append(b.stranded, s.Stranded()...)
	return err
}

// unsaved keeps the file, and says how to finish by hand.
func (b *Backend) unsaved(workspace, file string, own *diagnose.Lock, cause error) error {
	kept, err := b.Keep(file)
	unlock := "If the state is still locked: terraform force-unlock ID"
	if own != nil {
		unlock = "Remove this put's lock: terraform force-unlock " + own.ID
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the new state of %q could not be saved", workspace),
		Details: []string{brief(workspace, errors.Join(cause, err))},
		Effect:  "Infrastructure may have changed, and the only record of it is in this container. Run no other put first.",
		Advice: fmt.Sprintf("1. Copy it out while the container lasts: %s\n"+
			"2. With the backend working, in the module (with tofu for OpenTofu): terraform init && terraform workspace select %s\n"+
			"3. %s\n"+
			"4. terraform state push errored.tfstate\n"+
			"   If another run has written since, merge the two by hand; do not force the push.",
			b.CopyOut(kept), workspace, unlock),
		Err: ErrUnsaved,
	}
}

// CopyOut returns the command that fetches a file from this build's container.
func (s *Surroundings) CopyOut(file string) string {
	build := s.Env["BUILD_ID"]
	if build == "" {
		build = "BUILD_ID"
	}
	return fmt.Sprintf("fly -t TARGET intercept -b %s -s STEP -- cat %s > errored.tfstate", build, file)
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
	if problem, ok := errors.AsType[*diagnose.Problem](about(workspace, err)); ok {
		return problem.Summary
	}
	return err.Error()
}
