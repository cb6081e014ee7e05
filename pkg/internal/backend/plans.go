package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/state"
)

// PlanSuffix turns an environment's name into that of the workspace for its saved plan.
const PlanSuffix = "-plan"

// slot is what the workspace for a plan holds.
type slot int

const (
	slotVacant slot = iota
	slotPlan
	slotEnvironment
)

// planSlot looks into the workspace for a plan, and copies its state to file.
func (b *Backend) planSlot(ctx context.Context, env, file string) (slot, error) {
	workspace := env + PlanSuffix
	if possible := b.HasWorkspaces() && b.Accepts(workspace) == nil; !possible {
		return slotVacant, nil
	}
	var outputs, types []string
	found, err := b.read(ctx, workspace, reading{take: func(r io.Reader) error {
		return intoFile(file, r, func(r io.Reader) (err error) {
			var head bytes.Buffer
			if _, err := state.Decode(io.TeeReader(r, &head), state.Head); err != nil {
				return err
			}
			if outputs, types, err = plan.Contents(io.MultiReader(&head, r)); err != nil {
				return state.ErrDamaged
			}
			return nil
		})
	}})
	switch {
	case !found || len(outputs)+len(types) == 0:
		return slotVacant, err
	case plan.Holds(outputs, types):
		b.plainPlan = len(types) == 0
		return slotPlan, nil
	}
	return slotEnvironment, nil
}

// FetchPlan copies an environment's saved plan to file, and reports whether it has one.
func (b *Backend) FetchPlan(ctx context.Context, env, file string) (bool, error) {
	held, err := b.planSlot(ctx, env, file)
	return held == slotPlan, err
}

// CanSavePlan explains why no plan could be saved for env.
func (b *Backend) CanSavePlan(ctx context.Context, env string) error {
	if !b.HasWorkspaces() {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("this %s backend holds one state, so it has no room for a saved plan", b.Type),
			Advice:  "Use a backend with workspaces, or preview with `action: drift` and guard the apply with `protect` and `max_destroy`.",
		}
	}
	if err := b.Accepts(env + PlanSuffix); err != nil {
		return err
	}
	held, err := b.planSlot(ctx, env, os.DevNull)
	if held == slotEnvironment {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the plan for %q belongs in the workspace %q, but that is a real environment", env, env+PlanSuffix),
			Advice:  "That workspace was not touched. Rename one of the two environments.",
		}
	}
	return err
}

// SavePlan stores a plan in place of any other. The push is one write under the lock, so of two rivals one wins whole.
func (b *Backend) SavePlan(ctx context.Context, env, file string) error {
	// Planning takes long enough for an environment to appear there; a second look is cheap only when it is direct.
	if b.direct != nil {
		if err := b.CanSavePlan(ctx, env); err != nil {
			return err
		}
	}
	return about(env+PlanSuffix, b.push(ctx, env+PlanSuffix, file, engine.PushOptions{Force: true}))
}

// RemovePlan deletes an environment's saved plan. A real environment of that name stays.
func (b *Backend) RemovePlan(ctx context.Context, env string) error {
	// A second look costs an engine run. Without force, the engine itself spares a workspace that has gained resources.
	if b.plainPlan && b.direct == nil {
		return about(env+PlanSuffix, b.delete(ctx, env+PlanSuffix, false))
	}
	held, err := b.planSlot(ctx, env, os.DevNull)
	if err != nil || held != slotPlan {
		return about(env+PlanSuffix, err)
	}
	// Forced, for the predecessor's two resources, which stand for nothing real.
	return about(env+PlanSuffix, b.delete(ctx, env+PlanSuffix, true))
}

// about explains an engine failure as one of the given workspace, so that its advice names the right one.
func about(workspace string, err error) error {
	if failure, ok := errors.AsType[*diagnose.Failure](err); ok && !failure.Kind().Died() {
		if _, explained := errors.AsType[*diagnose.Problem](err); !explained {
			return failure.Explain(diagnose.Situation{EnvName: workspace})
		}
	}
	return err
}
