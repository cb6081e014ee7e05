package backend

import (
	"context"
	"errors"
	"fmt"
	"path"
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
	alias, name := b.alias(workspace)
	s, err := alias.writer(ctx)
	if err != nil {
		return nil, err
	}
	b.stranded = append(b.stranded, s.Stranded()...)
	lock, err := s.Holder(ctx, name)
	windows := s.Stranded() // the look itself takes the lock, and may have left it
	b.stranded = append(b.stranded, windows...)
	if lock == nil && len(windows) > 0 {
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
	err = s.Unlock(ctx, name, id)
	if diagnose.KindOf(err) != diagnose.LockHeld {
		return err
	}
	// To open a workspace that has no state, the engine wants the very lock that is in the way.
	where := "the lock in the backend itself"
	if b.Type == "gcs" {
		where = fmt.Sprintf("it yourself: gcloud storage rm gs://%s.tflock", path.Join(b.text("bucket"), b.text("prefix"), workspace))
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("no engine can remove the lock on %q, because that workspace has no state", workspace),
		Advice:  "Delete " + where,
		Err:     errByHand,
	}
}

var errByHand = fmt.Errorf("%w until it is removed by hand", ErrLockLeft)

// Unlock removes the lock with the given id, and no other. It reports whether there was one.
func (b *Backend) Unlock(ctx context.Context, env, id string) (bool, error) {
	workspace := b.workspace(env)
	lock, err := b.lookForLock(ctx, workspace)
	switch {
	case lock == nil:
		_, releaseErr := b.release(ctx, workspace)
		return false, errors.Join(err, releaseErr)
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

// lookForLock is holder, for a workspace that may not exist and must not stay if the look creates it.
func (b *Backend) lookForLock(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	if alias, _ := b.alias(workspace); alias != b {
		return b.holder(ctx, workspace)
	}
	exists, err := b.exists(ctx, workspace)
	if err != nil || !exists && b.Type != "gcs" { // elsewhere, a lock does not outlast its workspace
		return nil, err
	}
	lock, err := b.holder(ctx, workspace)
	if lock == nil && err == nil && !exists {
		b.known[workspace] = true
		err = b.delete(ctx, workspace, false)
	}
	return lock, err
}

// ownLock returns the lock on a workspace if a run of this step left it there.
// If the engine tells only a lock's id, it cannot know, and says so.
func (b *Backend) ownLock(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	if b.scratch != nil { // on some backends even a read takes the lock
		b.stranded = append(b.stranded, b.scratch.Stranded()...)
	}
	if len(b.stranded) == 0 {
		return nil, nil
	}
	lock, err := b.holder(ctx, workspace)
	switch {
	case lock == nil:
		return nil, err
	case lock.ID == "" && b.Type == "http": // unlike the unnamed locks of pg and consul, it outlasts its holder
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("%q is locked, perhaps by this put, but the backend does not say whose lock it is", workspace),
			Advice:  "If no other run is going, remove the lock on the server in `lock_address`.",
			Err:     errByHand,
		}
	case lock.ID != "" && lock.Created.IsZero():
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("%q is locked, probably by this put, but the engine does not say whose lock it is", workspace),
			Advice:  "If no other run is going, remove it:\n\n" + diagnose.UnlockStep(workspace, lock.ID),
			Err:     errByHand,
		}
	case slices.ContainsFunc(b.stranded, func(w engine.Window) bool { return w.Owns(*lock) }):
		return lock, nil
	}
	return nil, nil
}

// guarded runs a write in the scratch directory, and releases a lock that it leaves behind, even after an abort.
func (b *Backend) guarded(ctx context.Context, workspace string, write func() error) error {
	grace, cancel := engine.Grace(ctx)
	defer cancel()
	err := write()
	windows := b.scratch.Stranded()
	troubled := slices.ContainsFunc(windows, func(w engine.Window) bool { return !w.Silent })
	if len(windows) == 0 || !troubled && !b.worthALook(grace, workspace) {
		return err
	}
	b.stranded = append(b.stranded, windows...)
	_, releaseErr := b.release(grace, workspace)
	return errors.Join(err, releaseErr)
}

// worthALook reports whether to look for a lock on a workspace that has just
// been deleted. Only on s3 can that be done without creating it again.
func (b *Backend) worthALook(ctx context.Context, workspace string) bool {
	if alias, _ := b.alias(workspace); b.Type != "s3" || alias == b {
		return false
	}
	// Two more engine runs for every plan_run are too dear for a lock that could only hold up the next plan.
	if b.direct == nil && strings.HasSuffix(workspace, PlanSuffix) {
		return false
	}
	if b.text("dynamodb_table") != "" {
		return true
	}
	if !strings.Contains(string(b.Settings["use_lockfile"]), "true") {
		return false
	}
	if b.direct == nil {
		return true
	}
	lockFile := New(b.With("key", b.text("key")+".tflock"), b.Surroundings)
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
			b.Log.Printf("Released the lock that this put had left on %q.", workspace)
		}
		return err
	})
	if err == nil || errors.Is(err, errByHand) {
		b.stranded = nil
		return own != nil && err == nil, err
	}
	return false, lockLeft(workspace, own)
}

func lockLeft(workspace string, own *diagnose.Lock) error {
	if own == nil {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("this put may have left a lock on %q", workspace),
			Advice:  "If so, the next put will print the `action: unlock` step that removes it.",
			Err:     ErrLockLeft,
		}
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("this put could not release its lock on %q", workspace),
		Advice:  "Once the backend is back, remove it:\n\n" + diagnose.UnlockStep(workspace, own.ID),
		Err:     ErrLockLeft,
	}
}
