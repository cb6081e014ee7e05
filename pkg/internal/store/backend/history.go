package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cenkalti/backoff/v5"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/direct"
	"terraform-resource/pkg/internal/state"
)

// maxVersionsSearched bounds the search for an old state, which takes one small request for each version.
const maxVersionsSearched = 500

// ErrNoLocks means that the backend has no lock that can be seen without taking it.
var ErrNoLocks = direct.ErrNoLocks

// inspector returns a reader for the lock and the old versions, about which no engine can be asked.
// It may exist where the engine has to read the state itself, as with encryption.
func (b *Backend) inspector() (*direct.Reader, error) {
	if b.direct != nil {
		return b.direct, nil
	}
	if !b.Direct {
		return nil, errors.New("direct_read is false")
	}
	var err error
	if b.besideEngine == nil {
		b.besideEngine, err = direct.Open(direct.Config{Type: b.Type, Settings: b.Settings, Env: b.Env, Dir: b.ModuleDir, BesideEngine: true})
	}
	return b.besideEngine, err
}

// RunningApply returns the lock of a run that is writing an environment's state, or nil. It does not take the lock.
func (b *Backend) RunningApply(ctx context.Context, name string) (*diagnose.Lock, error) {
	reader, err := b.inspector()
	if err != nil {
		return nil, ErrNoLocks
	}
	b.Forget() // The run that is looked for may be a destroy, and pulling a workspace that has gone would create it.
	lock, err := reader.Holder(ctx, b.Workspace(name))
	// A plan writes nothing. An import or a migration does, and comes before an apply.
	if lock == nil || lock.Operation == "plan" {
		return nil, err
	}
	return lock, nil
}

// NotKept says why an old state cannot be had, and what would keep it.
type NotKept struct{ Reason, Remedy string }

func (n *NotKept) Error() string { return n.Reason }

// Recall returns the outputs of an earlier state, from the bucket's old versions. Unless file is empty, it gets a copy
// of that state. The error is a *NotKept if the backend does not have the state or will not give it, and file is then as it was.
func (b *Backend) Recall(ctx context.Context, name string, serial uint64, lineage, file string) (*state.Snapshot, error) {
	versioning := b.traits().versioning
	if versioning == "" {
		return nil, &NotKept{fmt.Sprintf("The %s backend keeps only the latest state.", b.Type), "Only s3, gcs and azurerm can keep old ones."}
	}
	if b.Encrypted() {
		return nil, &NotKept{Reason: "Only the latest version of an encrypted state can be read."}
	}
	reader, err := b.inspector()
	if err != nil {
		return nil, &NotKept{fmt.Sprintf("The engine reads only the latest state: %v.", err), "Old ones need a direct read."}
	}
	version, err := findVersion(ctx, reader, b.Workspace(name), serial, lineage)
	if err != nil && !direct.MayPass(err) && ctx.Err() == nil {
		return nil, &NotKept{fmt.Sprintf("That version cannot be read: %v.", err), "For exact versions, " + versioning + "."}
	}
	var snapshot *state.Snapshot
	if err == nil {
		snapshot, err = readVersion(ctx, version, file)
	}
	if err != nil {
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("serial %d of %q could not be read from the bucket's old versions", serial, b.Labels.Of(name)),
			Details: []string{err.Error()},
			Advice:  "Run the job again, or with the latest version.",
			Err:     err,
		}
	}
	return snapshot, nil
}

// findVersion tries the newest first, since a build is seldom far behind. A
// binary search would not do: a state that was restored breaks the order of the serials.
func findVersion(ctx context.Context, reader *direct.Reader, workspace string, serial uint64, lineage string) (direct.Version, error) {
	versions, err := thrice(ctx, func() ([]direct.Version, error) { return reader.Versions(ctx, workspace) })
	if err != nil {
		return direct.Version{}, err
	}
	for _, version := range versions[:min(len(versions), maxVersionsSearched)] {
		start, err := thrice(ctx, func() ([]byte, error) { return readStart(ctx, version) })
		if err != nil {
			return direct.Version{}, err
		}
		// One that is empty, damaged or of another format is not the one that was asked for.
		head, _ := state.Decode(bytes.NewReader(start), state.Head)
		if head != nil && head.Serial == serial && head.Lineage == lineage {
			return version, nil
		}
	}
	switch {
	case len(versions) > maxVersionsSearched:
		return direct.Version{}, fmt.Errorf("it is not among the newest %d", maxVersionsSearched)
	case len(versions) > 1:
		return direct.Version{}, fmt.Errorf("it is not among the %d that are kept", len(versions))
	}
	return direct.Version{}, errors.New("no old versions are kept")
}

func readStart(ctx context.Context, version direct.Version) ([]byte, error) {
	body, err := version.Read(ctx, state.HeadSize)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func readVersion(ctx context.Context, version direct.Version, file string) (*state.Snapshot, error) {
	body, err := thrice(ctx, func() (io.ReadCloser, error) { return version.Read(ctx, 0) })
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if file == "" {
		return state.Decode(body, state.Outputs)
	}
	return verifyInto(file, body, state.Outputs)
}

// thrice repeats a request whose trouble may pass. No engine can take over here, as one does for the latest state.
func thrice[Answer any](ctx context.Context, request func() (Answer, error)) (Answer, error) {
	return backoff.Retry(ctx, func() (Answer, error) {
		answer, err := request()
		if err != nil && !direct.MayPass(err) {
			return answer, backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithMaxTries(3))
}
