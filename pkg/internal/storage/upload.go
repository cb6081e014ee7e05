package storage

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/diagnose"
)

// Settle uploads what the engine wrote to the private copy. After a failed
// apply the state takes the tainted name, until the next success.
func (s *Storage) Settle(ctx context.Context, env string, run backend.Run) (backend.Settlement, error) {
	return backend.Settlement{}, s.settle(ctx, env, run)
}

func (s *Storage) settle(ctx context.Context, env string, run backend.Run) error {
	if run.Unsaved != "" { // the engine could not write even the local file
		return s.unsaved(env, run.Unsaved, errors.New("the engine could not write its local copy"))
	}
	sum, err := checksum(s.file)
	if err != nil || !s.loaded || sum == [sha256.Size]byte{} || sum == s.synced && run.Outcome != backend.Applied {
		return err
	}
	if run.Outcome == backend.Failed && !intact(s.file) {
		s.loaded = false
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the engine stopped half way through writing the state of %q", env),
			Effect:  "The bucket keeps the state from before this put, which lacks what the put changed.",
			Advice:  "Import or delete what the log above shows as created, then run the put again.",
			Err:     backend.ErrUnsaved,
		}
	}
	name, other := env+stateSuffix, s.tainted
	if run.Outcome == backend.Failed || run.Outcome == backend.Incidental && s.current.exists() && s.current == s.tainted {
		name, other = env+taintedSuffix, s.stored
	}

	var rival bool
	var written object
	err = s.Persist(ctx, "Uploading the state", s.RecoveryTime(), func() (err error) {
		if !rival {
			if rival, err = s.overtaken(ctx, env, sum); err != nil {
				return err
			}
			if rival {
				name = fmt.Sprintf("%s%s.conflict-%s", env, stateSuffix, time.Now().UTC().Format("20060102T150405.000"))
			}
		}
		if err := s.bucket.upload(ctx, name, s.file); err != nil {
			return err
		}
		if written, err = s.bucket.stat(ctx, name); err == nil && !written.exists() {
			return fmt.Errorf("%s is not there after it was written", s.bucket.url(name))
		}
		return err
	})
	switch {
	case err != nil && (sum == s.synced || run.Engine == nil):
		return err // the bucket already holds these bytes, or the next put repeats the migration
	case err != nil:
		s.loaded = false
		return s.unsaved(env, s.file, err)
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
	if other.exists() {
		return s.Persist(ctx, "Removing the older object", s.RecoveryTime(), func() error { return s.bucket.delete(ctx, other.name) })
	}
	return nil
}

// overtaken reports whether another put has written or deleted the state since
// it was read. An object with the checksum ours is a write whose reply was lost.
func (s *Storage) overtaken(ctx context.Context, env string, ours [sha256.Size]byte) (bool, error) {
	copied := s.file + ".remote"
	defer os.Remove(copied)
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
		if _, err := s.bucket.download(ctx, seen.name, copied); err != nil {
			return false, err
		}
		if sum, err := checksum(copied); err != nil || sum != ours {
			return err == nil, err
		}
	}
	return gone, nil
}

func (s *Storage) unsaved(env, file string, cause error) error {
	if problem, ok := errors.AsType[*diagnose.Problem](cause); ok && problem.Err != nil {
		cause = problem.Err
	}
	problem := s.Unsaved(env, file, cause.Error())
	problem.Advice += "\nThen, once the bucket works:\n  aws s3 cp errored.tfstate " + s.bucket.url(env+stateSuffix)
	if endpoint := s.Location()["endpoint"]; endpoint != "" {
		problem.Advice += " --endpoint-url " + endpoint
	}
	return problem
}

// intact reports whether a file is all there. The engine rewrites it in place, and may be killed half way.
func intact(file string) bool {
	content, err := os.ReadFile(file)
	return err == nil && json.Valid(content)
}
