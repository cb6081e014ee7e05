package backend

import (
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
	slotAbsent slot = iota
	slotEmpty
	slotPlan
	slotEnvironment
)

func (b *Backend) planSlot(ctx context.Context, env string) (slot, []byte, error) {
	workspace := env + PlanSuffix
	if !b.HasWorkspaces() || b.Accepts(workspace) != nil {
		return slotAbsent, nil, nil
	}
	file, err := b.tempFile("plan-*.tfstate")
	if err != nil {
		return slotAbsent, nil, err
	}
	defer os.Remove(file)

	// By way of a file, so that a large plan is in memory once, at its exact size.
	found, err := b.read(ctx, workspace, reading{take: func(r io.Reader) error {
		return intoFile(file, r, func(r io.Reader) error {
			_, err := state.Decode(r, state.Head)
			return err
		})
	}})
	if !found && b.known[workspace] {
		return slotEmpty, nil, err
	} else if !found {
		return slotAbsent, nil, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return slotAbsent, nil, err
	}
	switch outputs, types, err := state.Contents(data); {
	case err != nil:
		return slotAbsent, nil, diagnose.CorruptStateProblem(workspace)
	case plan.Holds(outputs, types):
		return slotPlan, data, nil
	case len(outputs)+len(types) == 0:
		return slotEmpty, nil, nil
	}
	return slotEnvironment, nil, nil
}

// LoadPlan returns an environment's saved plan as it is stored, or nil.
func (b *Backend) LoadPlan(ctx context.Context, env string) ([]byte, error) {
	_, data, err := b.planSlot(ctx, env)
	return data, err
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
	held, _, err := b.planSlot(ctx, env)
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
	held, _, err := b.planSlot(ctx, env)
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
