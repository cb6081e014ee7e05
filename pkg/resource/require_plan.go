package resource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/workdir"
)

// importForApply leaves the imports to the plan if that must have been reviewed, since the review showed them there.
func importForApply(ctx context.Context, task config.Apply, root *workdir.Root, env store.Environment, work prepared) engine.Result {
	op := workdir.Operation(task.Change, work.variables.Files)
	if !task.RequirePlan {
		return root.Import(ctx, env, work.imports, op)
	}
	_, run := root.ImportOnlyInPlan(env, work.imports, op)
	return run
}

// requiredReview is require_plan.
type requiredReview struct {
	session
	work    prepared
	current *state.Snapshot
	// matched is the saved plan that let the latest fresh plan pass, if that needed one.
	matched *servedPlan
}

// check refuses a plan whose changes no saved plan has.
func (r *requiredReview) check(ctx context.Context, fresh plan.Reviewed) error {
	r.matched = nil
	if !fresh.Summary.HasChanges {
		r.log.Printf("The plan has no changes, so `require_plan` needs no saved plan.")
		return nil
	}
	changes, err := readChanges(fresh.JSONFile)
	if err != nil {
		return err
	}
	candidates, err := r.candidates(ctx)
	if err != nil {
		return err
	}

	var closest *comparison
	var unreadable []error
	for _, id := range candidates {
		compared, err := r.compare(ctx, id, changes)
		switch {
		case ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case err != nil: // it must not stand in the way of another that matches
			unreadable = append(unreadable, r.cannotCompare(id, err))
		case compared == nil:
		case compared.Count() == 0 && compared.invalid == nil:
			r.log.Printf("These changes were reviewed as the %s. %s", compared.title, compared.origin)
			r.matched = &servedPlan{id, compared.checksum}
			return nil
		case closest == nil || compared.Closer(closest.Differences):
			closest = compared
		}
	}
	return errors.Join(r.refusal(closest), errors.Join(unreadable...))
}

func readChanges(jsonFile string) (plan.ChangeSet, error) {
	planJSON, err := os.Open(jsonFile)
	if err != nil {
		return nil, err
	}
	defer planJSON.Close()
	return plan.ReadChangeSet(planJSON)
}

// candidates lists the put's named plan, or else all that the environment may have: the named ones, newest first, and the unnamed one.
func (r *requiredReview) candidates(ctx context.Context) ([]saved.ID, error) {
	plans := r.work.states
	own := r.planID(plans)
	if own.Name != "" {
		return []saved.ID{own}, nil
	}
	labels, err := plans.NamedPlans(ctx, own)
	slices.SortFunc(labels, func(a, b saved.Label) int { return b.Created.Compare(a.Created) })
	var ids []saved.ID
	for _, label := range labels {
		ids = append(ids, plans.PlanID(own.Environment, label.Name))
	}
	return append(ids, own), err
}

// comparison is how a saved plan stands to the fresh one.
type comparison struct {
	plan.Differences
	title, origin, checksum string
	// invalid says why the plan does not count, whatever its changes.
	invalid error
}

// compare returns nil if there is no such plan.
func (r *requiredReview) compare(ctx context.Context, id saved.ID, fresh plan.ChangeSet) (*comparison, error) {
	stored, closePlan, err := r.loadPlan(ctx, r.work.states, id)
	defer closePlan()
	if stored == nil {
		return nil, err
	}
	planJSON := stored.JSON()
	defer planJSON.Close()
	reviewed, err := plan.ReadChangeSet(planJSON)
	if err != nil {
		return nil, err
	}
	title := saved.Title(r.label, id.Name)
	compared := &comparison{
		Differences: fresh.Compare(reviewed), title: title, origin: stored.Origin(), checksum: stored.Checksum,
		invalid: errors.Join(stored.VerifyAge(title, r.config.MaxPlanAge), stored.VerifyLineage(title, r.current)),
	}
	if len(compared.OnlyReviewed) > 0 { // such an address may have a key from a secret that this put was not given
		return compared, r.work.dir.MaskSecretsOf(stored)
	}
	return compared, nil
}

func (r *requiredReview) cannotCompare(id saved.ID, err error) error {
	problem := diagnose.Explain(err, false, diagnose.Situation{EnvName: id.Workspace()})
	problem.Summary = fmt.Sprintf("the %s could not be compared: %s", saved.Title(r.label, id.Name), problem.Summary)
	return problem
}

func (r *requiredReview) refusal(closest *comparison) error {
	const review = "Save a plan of this commit with `plan_only: true`, review it, and run this put again."
	switch {
	case closest == nil:
		return &diagnose.Problem{Summary: fmt.Sprintf("the plan has changes, and `require_plan` found no saved %s to compare them with", r.planTitle()), Advice: review}
	case closest.Count() == 0:
		return closest.invalid
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("these changes were not reviewed, as `require_plan` demands; the closest is the %s", closest.title),
		Details: closest.Lines(),
		Advice:  "A variable, a file, another merge or a change outside can make the difference.\n" + review,
	}
}
