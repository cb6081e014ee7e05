package resource

import (
	"context"
	"fmt"
	"strings"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
)

// unlock is `action: unlock`. It needs no module.
func (s session) unlock(ctx context.Context, task config.Unlock) (success, error) {
	states := store.New(s.config.State, s.tools.Access())
	defer states.Close()
	removed, err := states.Unlock(ctx, s.name, task.LockID)
	if err != nil {
		return success{}, err
	}
	done := success{verdict: fmt.Sprintf("%q was not locked.", s.name)}
	if removed {
		done.verdict = fmt.Sprintf("Removed the lock %s from %q.", task.LockID, s.name)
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
	name, mayHoldPlan := strings.CutSuffix(workspace, backend.PlanSuffix)
	if !mayHoldPlan || name == "" {
		return workspace, nil
	}
	held, err := states.Read(ctx, workspace, state.Whole)
	if held.Empty() || saved.Holds(held.Contents()) {
		return name, err
	}
	return workspace, err
}
