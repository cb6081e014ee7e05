package backend

import (
	"bufio"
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

// ErrOtherPlan is inside the error for a workspace that holds another plan than the one that was asked for.
var ErrOtherPlan = errors.New("the workspace holds another plan")

// slot is what the workspace for the plan with this id holds. It is vacant if nothing else is set.
type slot struct {
	id saved.ID
	// plan is the head of the state, if that is this very plan.
	plan *state.Snapshot
	// hasResources is set for a plan of the predecessor.
	hasResources bool
	// environment is set if the state is a real one, and otherPlan if it is a plan with another id.
	environment, otherPlan bool
}

func (s slot) samePlan(other slot) bool {
	if s.plan == nil || other.plan == nil {
		return s.plan == other.plan
	}
	return s.plan.Lineage == other.plan.Lineage && s.plan.Serial == other.plan.Serial
}

// startOfSlot reads the head and the label of a state. whole gives that state from its first byte again.
func startOfSlot(r io.Reader) (head *state.Snapshot, label saved.Label, whole io.Reader, err error) {
	start := bufio.NewReaderSize(r, labelRoom)
	text, err := start.Peek(labelRoom)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, label, nil, err
	}
	label, _ = saved.ReadLabel(bytes.NewReader(text)) // a state whose start is cut off before any label has none
	var seen bytes.Buffer
	head, err = state.Decode(io.TeeReader(start, &seen), state.Head)
	return head, label, io.MultiReader(&seen, start), err
}

// labelRoom is ample for all that comes before the end of a label.
const labelRoom = 16 << 10

// planSlot looks into the workspace for a plan, copies its state to file, and notes the answer in b.lastSlot.
func (b *Backend) planSlot(ctx context.Context, id saved.ID, file string) (slot, error) {
	workspace := id.Workspace()
	canExist := b.HasWorkspaces() && b.Accepts(workspace) == nil
	if !canExist {
		return slot{}, nil
	}
	var head *state.Snapshot
	var label saved.Label
	var outputs, types []string
	found, err := b.read(ctx, workspace, reading{take: func(r io.Reader) error {
		return intoFile(file, r, func(r io.Reader) (err error) {
			if head, label, r, err = startOfSlot(r); err != nil {
				return err
			}
			if outputs, types, err = saved.Contents(r); err != nil {
				return state.ErrDamaged
			}
			return nil
		})
	}})
	b.lastSlot = slot{id: id}
	switch {
	case !found || len(outputs)+len(types) == 0:
	case !saved.Holds(outputs, types):
		b.lastSlot.environment = true
	case !label.Is(id):
		b.lastSlot.otherPlan = true
	default:
		b.lastSlot.plan, b.lastSlot.hasResources = head, len(types) > 0
	}
	return b.lastSlot, err
}

// FetchPlan copies a saved plan to file, and reports whether there is one.
func (b *Backend) FetchPlan(ctx context.Context, id saved.ID, file string) (bool, error) {
	held, err := b.planSlot(ctx, id, file)
	if held.otherPlan {
		return false, heldByOtherPlan(id)
	}
	return held.plan != nil, err
}

func heldByOtherPlan(id saved.ID) error {
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the workspace %q holds a plan that was made for another state or under another name", id.Workspace()),
		Advice: "That plan was not touched. If two roots share this place, give each its own plan names, or its own key or prefix in `plan_backend_config`.\n" +
			"If this root's state has moved since that plan, delete the workspace and plan again.",
		Err: ErrOtherPlan,
	}
}

func (b *Backend) planTitle(id saved.ID) string {
	return saved.Title(b.Labels.Of(id.Environment), id.Name)
}

// CanSavePlan explains why a plan could not be saved.
func (b *Backend) CanSavePlan(ctx context.Context, id saved.ID) error {
	if !b.HasWorkspaces() {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("this %s backend holds one state, so it has no room for a saved plan", b.Type),
			Advice:  "Keep plans elsewhere with `plan_backend_type` and `plan_backend_config`, or preview with `action: drift`.",
		}
	}
	workspace := id.Workspace()
	belongs := fmt.Sprintf("the %s belongs in the workspace %q", b.planTitle(id), workspace)
	if rule := b.brokenNameRule(workspace); rule != "" {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("%s, which the %s backend cannot hold", belongs, b.Type),
			Advice:  rule + " Choose another `env_name`, or apply without a saved plan.",
		}
	}
	if err := b.Accepts(workspace); err != nil {
		return err
	}
	held, err := b.planSlot(ctx, id, os.DevNull)
	switch {
	case held.environment:
		remedy := "Give the plan another name."
		if id.Name == "" {
			remedy = "Rename one of the two environments."
		}
		return &diagnose.Problem{Summary: belongs + ", but that is a real environment", Advice: "That workspace was not touched. " + remedy}
	case held.otherPlan:
		return heldByOtherPlan(id)
	}
	return err
}

// maxPlanPushes bounds how often rivals may replace the saved plan between our look and our push.
const maxPlanPushes = 20

// SavePlan stores a plan in place of the one that CanSavePlan saw. The push is
// never forced: under the lock, the engine refuses it if the workspace holds
// anything else by then. If that is a rival's plan, the push is made again.
func (b *Backend) SavePlan(ctx context.Context, id saved.ID, file string) error {
	workspace := id.Workspace()
	// A push creates its workspace, but a hosted backend cannot be initialised for that until it has one.
	if b.Hosted() && b.listedNone() {
		if _, err := b.Create(ctx, workspace); err != nil {
			return inWorkspace(workspace, err)
		}
	}
	for attempt := 1; ; attempt++ {
		expected := b.lastSlot
		err := b.pushPlan(ctx, workspace, file, expected.plan)
		if err == nil {
			return b.confirmPlan(ctx, workspace, expected)
		}
		if diagnose.KindOf(err) == diagnose.TooLarge {
			return errors.Join(b.planTooLarge(id, err), b.removeUnused(ctx, id))
		}
		if !diagnose.PushRefused(err) || attempt == maxPlanPushes {
			return inWorkspace(workspace, err)
		}
		b.Forget()
		if err := b.CanSavePlan(ctx, id); err != nil {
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

func (b *Backend) planTooLarge(id saved.ID, cause error) error {
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("the %s is too large for the %s backend", b.planTitle(id), b.Type),
		Advice:  diagnose.SecretSizeAdvice + "\nOr apply without a saved plan, guarded by `protect` and `max_destroy`.",
		Err:     cause,
	}
	if b.lastSlot.plan != nil {
		problem.Effect = "Nothing was changed. The plan that was saved before is still there."
	}
	return problem
}

// removeUnused deletes the workspaces that were created for a plan which was then refused: the plan's own,
// which the engine creates before it pushes, and the environment's. A rival may have filled either since.
func (b *Backend) removeUnused(ctx context.Context, id saved.ID) error {
	unused := []string{id.Workspace()}
	if b.created != "" {
		unused = append(unused, b.created)
	}
	b.Forget()
	for _, workspace := range unused {
		// If the first holds a plan after all, that plan needs the second.
		if held, err := b.Read(ctx, workspace, state.Whole); err != nil || !held.Empty() {
			return inWorkspace(workspace, err)
		}
		if err := b.delete(ctx, workspace, engine.IfEmpty); err != nil {
			return inWorkspace(workspace, err)
		}
	}
	return nil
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

// RemovePlan deletes a saved plan, and reports whether there was one. Anything else in its workspace stays.
func (b *Backend) RemovePlan(ctx context.Context, id saved.ID) (bool, error) {
	workspace, held := id.Workspace(), b.lastSlot
	// A second look can cost an engine run. It is spared where the engine's own check will do.
	if b.direct != nil || held.id != id || held.plan == nil || held.hasResources {
		var err error
		if held, err = b.planSlot(ctx, id, os.DevNull); err != nil || held.plan == nil {
			return false, inWorkspace(workspace, err)
		}
	}
	// Unless it is forced, the engine spares a workspace that has gained resources.
	// Only the predecessor's two resources, which stand for nothing real, need force.
	if held.hasResources {
		return true, inWorkspace(workspace, b.delete(ctx, workspace, engine.Forced))
	}
	return true, inWorkspace(workspace, b.delete(ctx, workspace, engine.IfEmpty))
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
