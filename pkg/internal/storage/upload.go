package storage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
)

// Settle uploads what the engine wrote to the private copy, or could not write there.
func (s *Storage) Settle(ctx context.Context, env string, run backend.Run) (backend.Settlement, error) {
	if run.Unsaved != nil {
		err := s.settleUnsaved(ctx, env, run)
		return backend.Settlement{Repaired: err == nil}, err
	}
	text, err := os.ReadFile(s.file)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return backend.Settlement{}, err
	}
	neverHadState := len(text) == 0 && s.synced == [sha256.Size]byte{}
	unchanged := sha256.Sum256(text) == s.synced
	switch {
	case !s.loaded, neverHadState, unchanged && run.Outcome != backend.Applied:
		return backend.Settlement{}, nil
	case !json.Valid(text): // the engine empties the file before each write, and can be killed or run out of room
		s.loaded = false
		return backend.Settlement{}, &diagnose.Problem{
			Summary: fmt.Sprintf("the engine stopped half way through writing the state of %q", env),
			Effect:  "The bucket keeps the state from before this put, which lacks what the put changed.",
			Advice:  "Import or delete what the log above shows as created, then run the put again.",
			Err:     backend.ErrUnsaved,
		}
	}
	return backend.Settlement{}, s.upload(ctx, env, run, engine.Unsaved{Text: text, File: s.file})
}

// settleUnsaved uploads a state that the engine could not write to the private copy, and then mends that copy.
func (s *Storage) settleUnsaved(ctx context.Context, env string, run backend.Run) error {
	s.Log.Warnf("the engine could not write its local copy of the state, so the put uploads it from memory.")
	if err := s.upload(ctx, env, run, *run.Unsaved); err != nil {
		return err
	}
	_ = os.Remove(run.Unsaved.File) // there may be none
	// Whatever read a torn copy, such as delete_on_failure, would take it for the state.
	if err := os.WriteFile(s.file, run.Unsaved.Text, 0o600); err != nil {
		s.loaded = false
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the state of %q is saved in the bucket, but the put cannot go on without a local copy", env),
			Details: []string{err.Error()},
			Advice:  "Make room on the worker's disk, then run the put again.",
		}
	}
	return nil
}

// upload stores a state. After a failed apply it takes the tainted name, until the next success.
func (s *Storage) upload(ctx context.Context, env string, run backend.Run, unsaved engine.Unsaved) error {
	sum := sha256.Sum256(unsaved.Text)
	name, other := env+stateSuffix, s.tainted
	if run.Outcome == backend.Failed || run.Outcome == backend.Incidental && s.current.exists() && s.current == s.tainted {
		name, other = env+taintedSuffix, s.stored
	}

	var rival bool
	var written object
	err := s.Retry(ctx, "Uploading the state", s.RecoveryTime(), func(ctx context.Context) (err error) {
		if !rival {
			if rival, err = s.overtaken(ctx, env, sum); err != nil {
				return err
			}
			if rival {
				name = fmt.Sprintf("%s%s.conflict-%s", env, stateSuffix, time.Now().UTC().Format("20060102T150405.000"))
			}
		}
		if err := s.bucket.write(ctx, name, bytes.NewReader(unsaved.Text)); err != nil {
			return err
		}
		if written, err = s.bucket.stat(ctx, name); err == nil && !written.exists() {
			return fmt.Errorf("%s is not there after it was written", s.bucket.url(name))
		}
		return err
	})
	switch {
	case err != nil && (sum == s.synced || run.Engine == nil):
		// The bucket already holds these bytes, or the next put repeats the migration.
		return s.explain("write", name, err)
	case err != nil:
		s.loaded = false
		steps := "Then, once the bucket works:\n  " + s.uploadCommand(env+stateSuffix)
		if rival {
			steps = "Another put has written the state since, so merge the two by hand. " + steps
		}
		return s.giveUp(ctx, run, err, backend.Rescue{Env: env, Unsaved: unsaved, Steps: steps})
	case rival:
		s.loaded = false
		return &diagnose.Problem{
			Summary: fmt.Sprintf("another put wrote the state of %q, or destroyed it, while this one ran", env),
			Effect:  fmt.Sprintf("Its state was not overwritten. This put's state is at %s.", s.bucket.url(name)),
			Advice:  "Merge the two by hand. `storage` has no locking: put the jobs in one serial group, or move to a backend.",
			Err:     backend.ErrUnsaved,
		}
	}

	s.synced, s.current = sum, written
	if s.stored, s.tainted = written, (object{}); name == env+taintedSuffix {
		s.stored, s.tainted = object{}, written
	}
	if !other.exists() {
		return nil
	}
	err = s.Retry(ctx, "Removing the older object", s.RecoveryTime(), func(ctx context.Context) error { return s.bucket.delete(ctx, other.name) })
	return s.explain("delete", other.name, err)
}

// explain names the object in an error that does not, such as that of a deadline.
func (s *Storage) explain(verb, name string, err error) error {
	if _, explained := errors.AsType[*diagnose.Problem](err); explained {
		return err
	}
	return s.bucket.problem(verb, name, err)
}

// overtaken reports whether another put has written or deleted the state since
// it was read. An object with the checksum ours is a write whose reply was lost.
func (s *Storage) overtaken(ctx context.Context, env string, ours [sha256.Size]byte) (bool, error) {
	gone := s.current.exists()
	for _, seen := range []struct {
		name string
		was  object
	}{{env + stateSuffix, s.stored}, {env + taintedSuffix, s.tainted}} {
		now, err := s.bucket.stat(ctx, seen.name)
		if err != nil {
			return false, err
		}
		if gone = gone && !now.exists(); !now.exists() || now.etag == seen.was.etag {
			continue
		}
		if sum, err := s.bucket.checksum(ctx, seen.name); err != nil || sum != ours {
			return err == nil, err
		}
	}
	return gone, nil
}

// checksum reads an object without touching the disk, which may be full.
func (b *bucket) checksum(ctx context.Context, name string) ([sha256.Size]byte, error) {
	reply, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Bucket.Bucket, Key: aws.String(b.path(name))})
	if err != nil {
		return [sha256.Size]byte{}, b.problem("read", name, err)
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	return sha256.Sum256(content), b.problem("read", name, err)
}

// giveUp completes a rescue with what the run knows.
func (s *Storage) giveUp(ctx context.Context, run backend.Run, cause error, rescue backend.Rescue) error {
	if problem, ok := errors.AsType[*diagnose.Problem](cause); ok && problem.Err != nil {
		cause = problem.Err
	}
	var snapshot *state.Snapshot
	_ = s.Attempt(ctx, func(ctx context.Context) (err error) { // the rescue can do without it
		snapshot, _, err = s.Decode(ctx, rescue.Unsaved.Text)
		return err
	})
	rescue.Why, rescue.Snapshot, rescue.Stored, rescue.Passphrase = cause.Error(), snapshot, run.Start, run.Passphrase
	problem, _ := s.Rescue(rescue)
	return problem
}

// uploadCommand stores ./errored.tfstate as the put would have.
func (s *Storage) uploadCommand(name string) string {
	encryption := s.bucket.ServerSideEncryption
	if s.bucket.KMSKeyID != "" {
		encryption = "aws:kms"
	}
	words := []string{"aws s3 cp errored.tfstate", backend.ShellWord(s.bucket.url(name))}
	for _, flag := range [][2]string{
		{"--endpoint-url", s.Location()["endpoint"]}, {"--region", s.bucket.Region}, {"--sse", encryption}, {"--sse-kms-key-id", s.bucket.KMSKeyID},
	} {
		if flag[1] != "" {
			words = append(words, flag[0], backend.ShellWord(flag[1]))
		}
	}
	return strings.Join(words, " ")
}
