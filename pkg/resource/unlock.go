package resource

import (
	"context"
	"fmt"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/workdir"
)

// openStore is for a task that runs nothing in the module, and so needs that only if the backend is the module's own.
func (s session) openStore() (_ store.Store, closeStore func(), err error) {
	if !s.ownBackend {
		states := store.New(s.config.State, s.tools.Access())
		return states, states.Close, nil
	}
	// Its block may hold relative paths, and its encryption settings open the state.
	source, err := workdir.Open(s.tools, s.buildDir, s.config.Root, config.Change{})
	if err != nil {
		return nil, nil, err
	}
	access, err := source.Access()
	if err != nil {
		source.Close()
		return nil, nil, err
	}
	states := store.New(s.config.State, access)
	return states, func() { states.Close(); source.Close() }, nil
}

// unlock is `action: unlock`.
func (s session) unlock(ctx context.Context, task config.Unlock) (success, error) {
	states, closeStore, err := s.openStore()
	if err != nil {
		return success{}, err
	}
	defer closeStore()
	removed, err := states.Unlock(ctx, s.name, task.LockID)
	if err != nil {
		return success{}, err
	}
	unlocked := s.tools.Labels.Of(s.name) // the workspace may be a plan's, which has no label
	done := success{verdict: fmt.Sprintf("%q was not locked.", unlocked)}
	if removed {
		done.verdict = fmt.Sprintf("Removed the lock %s from %q.", task.LockID, unlocked)
		done.effect = done.verdict
	}

	name, err := environmentOf(ctx, states, s.name)
	if err != nil {
		return success{}, withEffect(err, done.effect)
	}
	current, err := states.Read(ctx, name, state.Outputs)
	done.Response = Response{Version: versionOf(name, current), Metadata: s.metadata(current, "", "")}
	return done, withEffect(err, done.effect)
}

// environmentOf returns the environment that a workspace belongs to. A plan's
// workspace is no environment, and must not become the resource's latest version.
func environmentOf(ctx context.Context, states store.Reader, workspace string) (string, error) {
	name, mayHoldPlan := saved.EnvironmentOf(workspace)
	if !mayHoldPlan {
		return workspace, nil
	}
	if states.Accepts(workspace) != nil {
		return name, nil //nolint:nilerr // what the state's backend cannot hold is in that of the plans
	}
	held, err := states.Read(ctx, workspace, state.Whole)
	switch {
	case err != nil, !held.Empty() && !saved.Holds(held.Contents()):
		return workspace, err
	case !held.Empty(), workspace == (saved.ID{Environment: name}).Workspace():
		return name, nil
	}
	// An empty one may be a new environment with -plan- in its name. It is a plan's only if that plan's environment exists.
	owner, err := states.Read(ctx, name, state.Head)
	if owner == nil {
		return workspace, err
	}
	return name, nil
}
