package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"terraform-resource/internal/shell"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/store/bucket"
)

// Settle uploads what the engine wrote to the private copy, or could not write there.
func (s *storage) Settle(ctx context.Context, name string, before *state.Snapshot, run engine.Result) (backend.Settlement, error) {
	if run.Unsaved != nil {
		err := s.settleUnsaved(ctx, name, before, run)
		return backend.Settlement{Repaired: err == nil}, err
	}
	local, err := openDraft(s.file)
	if err != nil {
		return backend.Settlement{}, err
	}
	defer local.close()
	unchanged := local.sum == s.synced
	neverHadState := unchanged && local.size == 0
	switch {
	// A finished apply is uploaded even if it changed nothing, because its version is the object's time.
	case !s.loaded, neverHadState, unchanged && !run.ApplyFinished:
		return backend.Settlement{}, nil
	case local.isCutShort(): // the engine empties the file before each write, and can be killed or run out of room
		s.loaded = false
		return backend.Settlement{}, &diagnose.Problem{
			Summary: fmt.Sprintf("the engine stopped half way through writing the state of %q", name),
			Effect:  "The bucket keeps the state from before this put, which lacks what the put changed.",
			Advice:  "Import or delete what the log above shows as created, then run the put again.",
			Err:     backend.ErrUnsaved,
		}
	}
	return backend.Settlement{}, s.uploadOrRescue(ctx, name, before, run, local)
}

// settleUnsaved uploads a state that the engine could not write to the private copy, and then mends that copy.
func (s *storage) settleUnsaved(ctx context.Context, name string, before *state.Snapshot, run engine.Result) error {
	s.Log.Warnf("the engine could not write its local copy of the state, so the put uploads it from memory.")
	if err := s.uploadOrRescue(ctx, name, before, run, draftOf(*run.Unsaved)); err != nil {
		return err
	}
	_ = os.Remove(run.Unsaved.File) // there may be none
	// Whatever read a torn copy, such as delete_on_failure, would take it for the state.
	if err := os.WriteFile(s.file, run.Unsaved.Text, 0o600); err != nil {
		s.loaded = false
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the state of %q is saved in the bucket, but the put cannot go on without a local copy", name),
			Details: []string{err.Error()},
			Advice:  "Make room on the worker's disk, then run the put again.",
		}
	}
	return nil
}

// objectFor names the object for a run's state. After a failed apply that is the tainted one, until the next success.
func (s *storage) objectFor(name string, run engine.Result) string {
	switch {
	case run.ApplyFinished:
		return name + stateSuffix
	case run.ApplyRan:
		return name + taintedSuffix
	case s.current.Exists():
		return s.current.Name
	}
	return name + stateSuffix
}

func (s *storage) uploadOrRescue(ctx context.Context, name string, before *state.Snapshot, run engine.Result, local draft) error {
	alreadyStored := local.sum == s.synced
	err := s.upload(ctx, name, s.objectFor(name, run), local)
	failed, notWritten := errors.AsType[*writeError](err)
	if !notWritten || alreadyStored {
		return err
	}

	text, unreadable := io.ReadAll(local.reader())
	if unreadable != nil {
		return errors.Join(err, unreadable)
	}
	unsaved := engine.Unsaved{Text: text, File: local.file}
	rescue := backend.Rescue{Name: name, Unsaved: unsaved, Why: failed.cause.Error(), Stored: before}
	rescue.Steps = "Then, once the bucket works:\n  " + s.uploadCommand(name+stateSuffix)
	if failed.overtaken {
		rescue.Steps = "Another put has written the state since, so merge the two by hand. " + rescue.Steps
	}
	_ = s.Attempt(ctx, func(ctx context.Context) (err error) { // the rescue can do without it
		rescue.Snapshot, _, err = s.Decode(ctx, unsaved.Text)
		return err
	})
	problem, _ := s.Rescue(rescue)
	return problem
}

// writeError is the error of a state that did not reach the bucket under any name.
type writeError struct {
	error
	// cause is the failure without its explanation, and overtaken is set if a rival had written meanwhile.
	cause     error
	overtaken bool
}

func (e *writeError) Unwrap() error { return e.error }

// upload stores a state as object, and removes the environment's other object.
// If a rival has written since the state was read, it goes to a name of its own instead.
func (s *storage) upload(ctx context.Context, name, object string, local draft) error {
	var overtaken bool
	var written bucket.Object
	err := s.Retry(ctx, "Uploading the state", s.RecoveryTime(), func(ctx context.Context) (err error) {
		if !overtaken {
			if overtaken, err = s.overtaken(ctx, name, local.sum); err != nil {
				return err
			}
			if overtaken {
				object = fmt.Sprintf("%s%s.conflict-%s", name, stateSuffix, time.Now().UTC().Format("20060102T150405.000"))
			}
		}
		written, err = s.writeAndConfirm(ctx, object, local)
		return err
	})
	if err != nil {
		s.loaded = false
		cause := err
		if problem, explained := errors.AsType[*diagnose.Problem](err); explained && problem.Err != nil {
			cause = problem.Err
		}
		return &writeError{s.bucket.Problem("write", object, err), cause, overtaken}
	}
	if overtaken {
		s.loaded = false
		return &diagnose.Problem{
			Summary: fmt.Sprintf("another put wrote the state of %q, or destroyed it, while this one ran", name),
			Effect:  fmt.Sprintf("Its state was not overwritten. This put's state is at %s.", s.bucket.URL(object)),
			Advice:  "Merge the two by hand. `storage` has no locking: put the jobs in one serial group, or move to a backend.",
			Err:     backend.ErrUnsaved,
		}
	}

	s.synced, s.current = local.sum, written
	var other bucket.Object
	if object == name+taintedSuffix {
		other, s.stored, s.tainted = s.stored, bucket.Object{}, written
	} else {
		other, s.stored, s.tainted = s.tainted, written, bucket.Object{}
	}
	if !other.Exists() {
		return nil
	}
	err = s.Retry(ctx, "Removing the older object", s.RecoveryTime(), func(ctx context.Context) error { return s.bucket.Delete(ctx, other.Name) })
	return s.bucket.Problem("delete", other.Name, err)
}

func (s *storage) writeAndConfirm(ctx context.Context, object string, local draft) (bucket.Object, error) {
	if err := s.bucket.Write(ctx, object, local.reader()); err != nil {
		return bucket.Object{}, err
	}
	written, err := s.bucket.Stat(ctx, object)
	if err == nil && !written.Exists() {
		err = fmt.Errorf("%s is not there after it was written", s.bucket.URL(object))
	}
	return written, err
}

// overtaken reports whether another put has written or deleted the state since
// it was read. An object with the checksum ours is a write whose reply was lost.
func (s *storage) overtaken(ctx context.Context, name string, ours [sha256.Size]byte) (bool, error) {
	gone := s.current.Exists()
	for _, seen := range []struct{ object, etag string }{{name + stateSuffix, s.stored.ETag}, {name + taintedSuffix, s.tainted.ETag}} {
		now, err := s.bucket.Stat(ctx, seen.object)
		if err != nil {
			return false, err
		}
		gone = gone && !now.Exists()
		if !now.Exists() || now.ETag == seen.etag {
			continue
		}
		if sum, err := s.bucket.Checksum(ctx, seen.object); err != nil || sum != ours {
			return err == nil, err
		}
	}
	return gone, nil
}

// uploadCommand stores ./errored.tfstate as the put would have.
func (s *storage) uploadCommand(object string) string {
	settings := s.bucket.Settings()
	encryption := settings.ServerSideEncryption
	if settings.KMSKeyID != "" {
		encryption = "aws:kms"
	}
	words := []string{"aws s3 cp errored.tfstate", shell.QuoteIfNeeded(s.bucket.URL(object))}
	for _, flag := range []struct{ name, value string }{
		{"--endpoint-url", s.Location()["endpoint"]}, {"--region", settings.Region}, {"--sse", encryption}, {"--sse-kms-key-id", settings.KMSKeyID},
	} {
		if flag.value != "" {
			words = append(words, flag.name, shell.QuoteIfNeeded(flag.value))
		}
	}
	return strings.Join(words, " ")
}
