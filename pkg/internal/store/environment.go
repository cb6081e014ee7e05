package store

import (
	"context"
	"fmt"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store/backend"
)

// Environment is one state, as it was when a put opened it. The value that
// says where the engine writes is also the one that commits what it wrote.
type Environment struct {
	// Name is what the store knows it by. Messages use Label.
	Name string
	// Before is nil if there was no state. It lacks the text of large outputs.
	Before *state.Snapshot
	// AlwaysExists is set if the engine can work here without the environment having been created.
	AlwaysExists bool
	// MustMove is set if OpenForWriting will move the state out of a bucket.
	MustMove bool
	// Rewritten is set once this put has moved the state or migrated its providers.
	Rewritten bool

	home   home
	access backend.Access
}

// home is the place of an environment's state: a workspace, or an object in a bucket.
type home interface {
	Read(ctx context.Context, name string, depth state.Depth) (*state.Snapshot, error)
	ConfirmAbsent(ctx context.Context, name string) error
	// makeWritable creates or moves what it must, and returns the environment as it is then.
	makeWritable(ctx context.Context, found Environment) (Environment, error)
	Replace(ctx context.Context, name string, replacements []state.Replacement) error
	target(name string) (backend.Target, error)
	Select(ctx context.Context, name, dataDir string) error
	Settle(ctx context.Context, name string, before *state.Snapshot, run engine.Result) (backend.Settlement, error)
	Remove(ctx context.Context, name string) error
}

// Label is what the pipeline calls the environment.
func (e Environment) Label() string { return e.access.Labels.Of(e.Name) }

// at returns the environment with a state that was read from its home.
func (e Environment) at(snapshot *state.Snapshot) (Environment, error) {
	snapshot.TellSecrets(e.access.Log.Secret)
	if snapshot != nil && saved.Holds(snapshot.Contents()) {
		return e, &diagnose.Problem{
			Summary: fmt.Sprintf("the workspace %q holds another environment's saved plan", e.Name),
			Advice:  "Choose a name without -plan in it, or remove that plan with `action: discard`.",
		}
	}
	e.Before = snapshot.WithoutLargeValues() // it is held while the engine runs, and prints those values again
	return e, nil
}

// Reopen returns the environment with its state as it is now.
func (e Environment) Reopen(ctx context.Context) (Environment, error) {
	snapshot, err := e.Read(ctx, state.Whole)
	if err != nil {
		return e, err
	}
	return e.at(snapshot)
}

// Read returns the state as it is now, or nil.
func (e Environment) Read(ctx context.Context, depth state.Depth) (*state.Snapshot, error) {
	return e.home.Read(ctx, e.Name, depth)
}

// ConfirmAbsent fails if the environment has no state although its backend remembers one. The engine
// makes this check as it creates an environment, so it is for a put that answers without doing so.
func (e Environment) ConfirmAbsent(ctx context.Context) error {
	if e.Before != nil {
		return nil
	}
	return e.home.ConfirmAbsent(ctx, e.Name)
}

// OpenForWriting creates the environment or moves its state, if need be.
func (e Environment) OpenForWriting(ctx context.Context) (Environment, error) {
	return e.home.makeWritable(ctx, e)
}

// Target says how init in the user's directory reaches the state.
func (e Environment) Target() (backend.Target, error) { return e.home.target(e.Name) }

// Select selects the environment for the module whose init has filled dataDir. It fails if the environment has gone.
func (e Environment) Select(ctx context.Context, dataDir string) error {
	return e.home.Select(ctx, e.Name, dataDir)
}

// Remove deletes an environment that holds no resources.
func (e Environment) Remove(ctx context.Context) error { return e.home.Remove(ctx, e.Name) }

// Commit is what became of a run's state and lock.
type Commit struct {
	backend.Settlement
	// Err is set if the state or the lock could not be put right.
	Err error
	// After is the state straight after an apply. It is nil if there is none, if no apply ran, or with either error.
	After   *state.Snapshot
	ReadErr error
}

// Commit makes sure that whatever the engine wrote is stored and that its lock
// is gone. After an apply it then reads the state: to depth, or whole if the run failed.
func (e Environment) Commit(ctx context.Context, run engine.Result, depth state.Depth) Commit {
	var commit Commit
	commit.Settlement, commit.Err = e.home.Settle(ctx, e.Name, e.Before, run)
	switch {
	case commit.Err != nil, !run.ApplyRan:
	case run.Err == nil:
		commit.After, commit.ReadErr = e.Read(ctx, depth)
	default:
		commit.After, commit.ReadErr = e.readAfterFailure(ctx)
	}
	return commit
}

// readAfterFailure has a deadline, since the backend may be why the run failed.
func (e Environment) readAfterFailure(ctx context.Context) (after *state.Snapshot, err error) {
	err = e.access.Attempt(ctx, func(ctx context.Context) (err error) {
		// On Guardian, the repeated signals of an abort can hit an engine that is reading.
		for range 4 {
			after, err = e.Read(ctx, state.Whole)
			if len(diagnose.Failures(err)) == 0 {
				break
			}
		}
		return err
	})
	return after, err
}
