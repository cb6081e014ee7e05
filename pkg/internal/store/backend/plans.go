package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
)

// PlanSuffix turns an environment's name into that of the workspace for its saved plan.
const PlanSuffix = "-plan"

// slot is what the workspace for a plan holds. The zero value is a vacant one.
type slot struct {
	// plan is the head of the state, if that is a saved plan.
	plan *state.Snapshot
	// hasResources is set for a plan of the predecessor.
	hasResources bool
	// environment is set if the state is a real one.
	environment bool
}

func (s slot) samePlan(other slot) bool {
	if s.plan == nil || other.plan == nil {
		return s.plan == other.plan
	}
	return s.plan.Lineage == other.plan.Lineage && s.plan.Serial == other.plan.Serial
}

// planSlot looks into the workspace for a plan, copies its state to file, and notes the answer in b.lastSlot.
func (b *Backend) planSlot(ctx context.Context, name, file string) (slot, error) {
	workspace := name + PlanSuffix
	canExist := b.HasWorkspaces() && b.Accepts(workspace) == nil
	if !canExist {
		return slot{}, nil
	}
	var head *state.Snapshot
	var outputs, types []string
	found, err := b.read(ctx, workspace, reading{take: func(r io.Reader) error {
		return intoFile(file, r, func(r io.Reader) (err error) {
			var start bytes.Buffer
			if head, err = state.Decode(io.TeeReader(r, &start), state.Head); err != nil {
				return err
			}
			if outputs, types, err = saved.Contents(io.MultiReader(&start, r)); err != nil {
				return state.ErrDamaged
			}
			return nil
		})
	}})
	switch {
	case !found || len(outputs)+len(types) == 0:
		b.lastSlot = slot{}
	case saved.Holds(outputs, types):
		b.lastSlot = slot{plan: head, hasResources: len(types) > 0}
	default:
		b.lastSlot = slot{environment: true}
	}
	return b.lastSlot, err
}

// FetchPlan copies an environment's saved plan to file, and reports whether it has one.
func (b *Backend) FetchPlan(ctx context.Context, name, file string) (bool, error) {
	held, err := b.planSlot(ctx, name, file)
	return held.plan != nil, err
}

// CanSavePlan explains why no plan could be saved for name.
func (b *Backend) CanSavePlan(ctx context.Context, name string) error {
	if !b.HasWorkspaces() {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("this %s backend holds one state, so it has no room for a saved plan", b.Type),
			Advice:  "Use a backend with workspaces, or preview with `action: drift` and guard the apply with `protect` and `max_destroy`.",
		}
	}
	if err := b.Accepts(name + PlanSuffix); err != nil {
		return err
	}
	held, err := b.planSlot(ctx, name, os.DevNull)
	if held.environment {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the plan for %q belongs in the workspace %q, but that is a real environment", name, name+PlanSuffix),
			Advice:  "That workspace was not touched. Rename one of the two environments.",
		}
	}
	return err
}

// maxPlanPushes bounds how often rivals may replace the saved plan between our look and our push.
const maxPlanPushes = 20

// SavePlan stores a plan in place of the one that CanSavePlan saw. The push is
// never forced: under the lock, the engine refuses it if the workspace holds
// anything else by then. If that is a rival's plan, the push is made again.
func (b *Backend) SavePlan(ctx context.Context, name, file string) error {
	workspace := name + PlanSuffix
	for attempt := 1; ; attempt++ {
		expected := b.lastSlot
		err := b.pushPlan(ctx, workspace, file, expected.plan)
		if err == nil {
			return b.confirmPlan(ctx, workspace, expected)
		}
		if !diagnose.PushRefused(err) || attempt == maxPlanPushes {
			return inWorkspace(workspace, err)
		}
		b.Forget()
		if err := b.CanSavePlan(ctx, name); err != nil {
			return err
		}
		// One refusal proves nothing: a rival's plan may have come, and an apply removed it again.
		if b.lastSlot.samePlan(expected) && attempt > 1 {
			return &diagnose.Problem{
				Summary: fmt.Sprintf("the engine refused to store the plan over a state that is not in the workspace %q", workspace),
				Advice:  "No state was overwritten. " + wrapperAdvice,
				Err:     err,
			}
		}
	}
}

const wrapperAdvice = "If a wrapper stands in for the engine, it must keep the working directory and the selected workspace."

// pushPlan pushes a saved plan as the successor of previous. Without one, it keeps its own new lineage.
func (b *Backend) pushPlan(ctx context.Context, workspace, file string, previous *state.Snapshot) error {
	if previous == nil {
		return b.Push(ctx, workspace, file)
	}
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	next := b.Disk.Path("next-plan.tfstate")
	if err := files.Write(next, files.Private, func(w io.Writer) error { return saved.Succeed(w, in, previous) }); err != nil {
		return err
	}
	return b.Push(ctx, workspace, next)
}

// confirmPlan makes sure that a push has reached its workspace, where a look needs no engine.
func (b *Backend) confirmPlan(ctx context.Context, workspace string, previous slot) error {
	if b.direct == nil {
		return nil
	}
	stored, err := b.Read(ctx, workspace, state.Head)
	if err != nil || stored != nil && !previous.samePlan(slot{plan: stored}) {
		return err
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the engine stored the plan, but the workspace %q does not hold it", workspace),
		Advice:  "An apply may have removed it at once; if so, plan again.\n" + wrapperAdvice + " Look for the plan in `default`.",
	}
}

// RemovePlan deletes an environment's saved plan. A real environment of that name stays.
func (b *Backend) RemovePlan(ctx context.Context, name string) error {
	workspace, held := name+PlanSuffix, b.lastSlot
	// A second look can cost an engine run. It is spared where the engine's own check will do.
	if b.direct != nil || held.plan == nil || held.hasResources {
		var err error
		if held, err = b.planSlot(ctx, name, os.DevNull); err != nil || held.plan == nil {
			return inWorkspace(workspace, err)
		}
	}
	// Unless it is forced, the engine spares a workspace that has gained resources.
	// Only the predecessor's two resources, which stand for nothing real, need force.
	if held.hasResources {
		return inWorkspace(workspace, b.delete(ctx, workspace, engine.Forced))
	}
	return inWorkspace(workspace, b.delete(ctx, workspace, engine.IfEmpty))
}

// inWorkspace explains an engine failure as one of the given workspace, so that its advice names the right one.
func inWorkspace(workspace string, err error) error {
	if failure, ok := errors.AsType[*diagnose.Failure](err); ok && !failure.Kind().Died() {
		if _, explained := errors.AsType[*diagnose.Problem](err); !explained {
			return failure.Explain(diagnose.Situation{EnvName: workspace})
		}
	}
	return err
}
