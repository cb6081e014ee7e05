package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/direct"
	"terraform-resource/pkg/internal/engine"
)

// releaseTime bounds the attempts to release a lock of our own.
const releaseTime = 20 * time.Second

// ErrLockLeft is inside the error of a put whose lock may still be in place.
var ErrLockLeft = errors.New("the lock may remain")

// holder returns the lock on a workspace, or nil.
func (b *Backend) holder(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	alias, inAlias := b.alias(workspace)
	s, err := alias.writer(ctx)
	if err != nil {
		return nil, err
	}
	lock, look := s.Holder(ctx, inAlias)
	err = b.record(look) // the look itself takes the lock, and may have left it
	if lock == nil && len(look.LockWindows) > 0 {
		return nil, errors.Join(err, errors.New("the backend did not confirm an unlock"))
	}
	return lock, err
}

func (b *Backend) forceUnlock(ctx context.Context, workspace, id string) error {
	alias, inAlias := b.alias(workspace)
	s, err := alias.writer(ctx)
	if err != nil {
		return err
	}
	err = s.Unlock(ctx, inAlias, id)
	if diagnose.KindOf(err) != diagnose.LockHeld {
		return err
	}
	// To open a workspace that has no state, the engine wants the very lock that is in the way.
	return &diagnose.Problem{
		Summary: fmt.Sprintf("no engine can remove the lock on %q, because that workspace has no state", workspace),
		Advice:  "Delete " + b.lockToRemove(workspace),
		Err:     errByHand,
	}
}

// lockToRemove ends a sentence that asks the user to remove a lock which no engine can.
func (b *Backend) lockToRemove(workspace string) string {
	if command := b.traits().removeLockCommand; command != nil {
		return "it yourself: " + command(b.Definition, workspace)
	}
	return cmp.Or(b.traits().whereLockIs, "the lock in the backend itself.")
}

var errByHand = fmt.Errorf("%w until it is removed by hand", ErrLockLeft)

// Unlock removes the lock with the given id, and no other. It reports whether there was one.
func (b *Backend) Unlock(ctx context.Context, name, id string) (bool, error) {
	workspace := b.Workspace(name)
	lock, err := b.lookForLock(ctx, workspace)
	switch {
	case lock == nil:
		_, releaseErr := b.release(ctx, workspace)
		return false, errors.Join(err, releaseErr)
	case lock.ID == "":
		return false, &diagnose.Problem{
			Summary: fmt.Sprintf("the state of %q is locked, but the %s backend does not name the lock", b.Labels.Of(name), b.Type),
			Advice:  "The lock was not touched. If no run is going, remove " + b.lockToRemove(workspace),
		}
	case lock.ID != id:
		return false, &diagnose.Problem{
			Summary: fmt.Sprintf("the lock on %q is not the one in `lock_id`", b.Labels.Of(name)),
			Details: []string{"lock_id  " + id, "held     " + lock.ID + ", by " + lock.Holder()},
			Advice:  "The lock was not touched. Remove it only if that run is over.",
		}
	}
	return true, b.forceUnlock(ctx, workspace, id)
}

// lookForLock is holder, for a workspace that may not exist and must not stay if the look creates it.
func (b *Backend) lookForLock(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	if alias, _ := b.alias(workspace); alias != b {
		return b.holder(ctx, workspace)
	}
	exists, err := b.has(ctx, workspace)
	if err != nil || !exists && !b.traits().lockOutlastsWorkspace {
		return nil, err
	}
	lock, err := b.holder(ctx, workspace)
	if lock == nil && err == nil && !exists {
		b.exists[workspace] = true
		err = b.delete(ctx, workspace, engine.IfEmpty)
	}
	return lock, err
}

// ownLock returns the lock on a workspace if a run of this step left it there.
// If the engine tells only a lock's id, it cannot know, and says so.
func (b *Backend) ownLock(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	if len(b.lockWindows) == 0 {
		return nil, nil
	}
	lock, err := b.holder(ctx, workspace)
	switch {
	case lock == nil:
		return nil, err
	case lock.ID == "" && b.traits().unnamedLockStays:
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("%q is locked, perhaps by this put, but the backend does not say whose lock it is", b.Labels.Of(workspace)),
			Advice:  "If no other run is going, remove " + b.lockToRemove(workspace),
			Err:     errByHand,
		}
	case lock.ID != "" && lock.Created.IsZero():
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("%q is locked, probably by this put, but the engine does not say whose lock it is", b.Labels.Of(workspace)),
			Advice:  "If no other run is going, remove it:\n\n" + diagnose.UnlockStep(workspace, lock.ID),
			Err:     errByHand,
		}
	case slices.ContainsFunc(b.lockWindows, func(w engine.Window) bool { return w.Owns(*lock) }):
		return lock, nil
	}
	return nil, nil
}

// write runs a command that takes the lock, and releases a lock that it leaves behind, even after an abort.
func (b *Backend) write(ctx context.Context, workspace string, command func() engine.Result) error {
	grace, cancel := engine.Grace(ctx, engine.FullGrace)
	defer cancel()
	err := b.record(command())
	troubled := slices.ContainsFunc(b.lockWindows, func(w engine.Window) bool { return !w.Routine })
	if !troubled && (len(b.lockWindows) == 0 || !b.shouldProbeDeleted(grace, workspace)) {
		b.lockWindows = nil
		return err
	}
	_, releaseErr := b.release(grace, workspace)
	return errors.Join(err, releaseErr)
}

// shouldProbeDeleted reports whether to look for a lock on a workspace that has just been deleted.
func (b *Backend) shouldProbeDeleted(ctx context.Context, workspace string) bool {
	if alias, _ := b.alias(workspace); !b.traits().lockBesideState || alias == b {
		return false
	}
	// Two more engine runs for every plan_run are too dear for a lock that could only hold up the next plan.
	if b.direct == nil && workspace == b.lastSlot.id.Workspace() {
		return false
	}
	if b.text("dynamodb_table") != "" {
		return true
	}
	return strings.Contains(string(b.Settings["use_lockfile"]), "true") && b.mayHaveLockFile(ctx, workspace)
}

// mayHaveLockFile is false only if a direct read finds no lock file.
func (b *Backend) mayHaveLockFile(ctx context.Context, workspace string) bool {
	lockFile := New(b.With("key", b.text("key")+".tflock"), b.Access)
	defer lockFile.Close()
	reader := lockFile.directReader()
	if reader == nil {
		return true
	}
	body, err := reader.Read(ctx, workspace, 1)
	if err == nil {
		_ = body.Close() // only its existence counts
	}
	return !errors.Is(err, direct.ErrAbsent)
}

// release removes this step's own lock, and reports whether there was one.
func (b *Backend) release(ctx context.Context, workspace string) (bool, error) {
	var own *diagnose.Lock
	err := b.Retry(ctx, "Releasing the lock", min(releaseTime, b.RecoveryTime()), func(ctx context.Context) error {
		lock, err := b.ownLock(ctx, workspace)
		if lock != nil {
			own, err = lock, b.forceUnlock(ctx, workspace, lock.ID)
		}
		if errors.Is(err, errByHand) {
			return backoff.Permanent(err)
		}
		if lock != nil && err == nil {
			b.Log.Printf("Released the lock that this put had left on %q.", b.Labels.Of(workspace))
		}
		return err
	})
	if err == nil || errors.Is(err, errByHand) {
		b.lockWindows = nil
		return own != nil && err == nil, err
	}
	return false, b.lockLeft(workspace, own)
}

func (b *Backend) lockLeft(workspace string, own *diagnose.Lock) error {
	if own == nil {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("this put may have left a lock on %q", b.Labels.Of(workspace)),
			Advice:  "If so, the next put will print the `action: unlock` step that removes it.",
			Err:     ErrLockLeft,
		}
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("this put could not release its lock on %q", b.Labels.Of(workspace)),
		Advice:  "Once the backend is back, remove it:\n\n" + diagnose.UnlockStep(workspace, own.ID),
		Err:     ErrLockLeft,
	}
}
