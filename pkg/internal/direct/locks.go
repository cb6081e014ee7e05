package direct

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"terraform-resource/pkg/internal/diagnose"
)

// ErrNoLocks means that the backend has no lock, or none that can be seen without taking it.
var ErrNoLocks = errors.New("the backend has no lock to look at")

// lockSource is a backend whose lock can be read. holder returns ErrAbsent if nobody holds it.
type lockSource interface {
	holder(ctx context.Context, workspace string) (diagnose.Lock, error)
}

// Holder returns the lock on a workspace, or nil. It does not take the lock.
func (r *Reader) Holder(ctx context.Context, workspace string) (*diagnose.Lock, error) {
	source, hasLocks := r.source.(lockSource)
	if !hasLocks {
		return nil, ErrNoLocks
	}
	lock, err := source.holder(ctx, workspace)
	switch {
	case errors.Is(err, ErrAbsent):
		return nil, nil
	case errors.Is(err, ErrNoLocks):
		return nil, err
	case err != nil:
		return nil, explain(ctx, r.backend, err)
	}
	return &lock, nil
}

// decodeLock reads the description that an engine stores with its lock.
func decodeLock(stored io.Reader) (diagnose.Lock, error) {
	var info struct {
		ID, Who, Operation string
		Created            time.Time
	}
	if json.NewDecoder(io.LimitReader(stored, maxReply)).Decode(&info) != nil {
		return diagnose.Lock{}, reason("the lock's description is not valid")
	}
	operation := strings.ToLower(strings.TrimPrefix(info.Operation, "OperationType"))
	return diagnose.Lock{ID: info.ID, Who: info.Who, Operation: operation, Created: info.Created}, nil
}

// lockInFile is decodeLock for the result of opening a lock file.
func lockInFile(file io.ReadCloser, err error) (diagnose.Lock, error) {
	if err != nil {
		return diagnose.Lock{}, err
	}
	defer file.Close()
	return decodeLock(file)
}
