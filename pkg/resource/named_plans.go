package resource

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/workdir"
)

// readPlanName returns the name of the plan that a put is about, or "".
func readPlanName(buildDir string, plans config.Plans) (string, error) {
	if plans.PlanNameFile == "" {
		return plans.PlanName, nil
	}
	return readName(buildDir, "plan_name_file", plans.PlanNameFile, config.PlanName)
}

// planID is that of the put's named plan, or else of the environment's unnamed one.
func (s session) planID(plans store.Plans) saved.ID { return plans.PlanID(s.name, s.planName) }

func (s session) planTitle() string { return saved.Title(s.label, s.planName) }

func noSavedPlan(name, planName string) error {
	advice := "Run a put with `plan_only: true` first. Any successful apply or destroy removes the plan."
	if planName != "" {
		advice = "Run a put with `plan_only: true` and this name first. A named plan is removed once it has run, been discarded or grown too old."
	}
	return &diagnose.Problem{Summary: "there is no saved " + saved.Title(name, planName), Advice: advice}
}

// openForPlanning is openForWriting, except that a named plan may do no more than create an empty workspace.
func (s session) openForPlanning(ctx context.Context, work prepared) (store.Environment, error) {
	open := s.openForNamedPlan
	if s.planName == "" {
		open = s.openForWriting
	}
	env, err := open(ctx, work)
	if work.found.Before != nil || diagnose.KindOf(err) != diagnose.BackendDenied {
		return env, err
	}
	problem := diagnose.Explain(err, false, s.situation())
	problem.Advice = joinLines("A first plan creates the workspace, so it needs to write. If this role may only read, run the first put with another.", problem.Advice)
	return env, problem
}

func (s session) openForNamedPlan(ctx context.Context, work prepared) (store.Environment, error) {
	const advice = "A named plan never writes the state. An apply, or a `plan_only` without a name, does this first."
	found := work.found
	if found.MustMove {
		return found, &diagnose.Problem{Summary: fmt.Sprintf("the state of %q has yet to be moved out of `migrated_from_storage`", s.label), Advice: advice}
	}
	replacements, err := work.dir.Replacements(ctx, found)
	switch {
	case err != nil:
		return found, err
	case len(replacements) > 0:
		return found, workdir.Unmigrated(s.label, replacements, advice)
	case found.Before == nil:
		return found.OpenForWriting(ctx)
	}
	return found, nil
}

// importInPlan lets only an unnamed plan write the imports that a plan cannot hold.
func (s session) importInPlan(ctx context.Context, root *workdir.Root, env store.Environment, imports []state.Import, op engine.Operation) ([]state.Import, engine.Result) {
	if s.planName != "" {
		return root.ImportOnlyInPlan(env, imports, op)
	}
	return root.ImportInPlan(ctx, env, imports, op)
}

// removePlan only warns of a failure: a plan that stays is refused as soon as the state has moved.
func (s session) removePlan(ctx context.Context, plans store.Plans, id saved.ID) {
	if _, err := plans.RemovePlan(ctx, id); err != nil {
		s.warnOfLeftPlan(ctx, err)
	}
}

func (s session) warnOfLeftPlan(ctx context.Context, err error) {
	if ctx.Err() == nil {
		s.log.Warnf("a saved plan may remain: %v", diagnose.Explain(err, false, s.situation()))
	}
}

// servedPlan is a saved plan that was applied, or that matched for require_plan.
type servedPlan struct {
	id       saved.ID
	checksum string
}

// removeServedPlan spares a named plan that has taken the served one's place, since such a plan does not wait for the apply.
func (s session) removeServedPlan(ctx context.Context, plans store.Plans, served servedPlan) {
	if served.id.Name != "" {
		stored, closePlan, err := s.loadPlan(ctx, plans, served.id)
		closePlan()
		switch {
		case err != nil:
			s.warnOfLeftPlan(ctx, err)
			return
		case stored != nil && stored.Checksum != served.checksum:
			s.log.Printf("The %s has been saved anew, so it stays.", saved.Title(s.label, served.id.Name))
			return
		}
	}
	s.removePlan(ctx, plans, served.id)
}

// defaultPlanLife is how long a named plan is kept without max_plan_age.
const defaultPlanLife = 30 * 24 * time.Hour

// removeOldPlans clears away the named plans that nobody ran or discarded. It only warns of a failure, since the next put tries again.
func (s session) removeOldPlans(ctx context.Context, plans store.Plans) {
	labels, err := plans.NamedPlans(ctx, plans.PlanID(s.name, ""))
	if err != nil && ctx.Err() == nil {
		s.log.Warnf("old plans may remain: %v", diagnose.Explain(err, false, s.situation()))
	}
	for _, label := range labels {
		if label.Name != s.planName && time.Since(label.Created) > cmp.Or(s.config.MaxPlanAge, defaultPlanLife) {
			s.log.Printf("Removing the plan %q, which was made at %s.", label.Name, label.Created.Format(time.RFC3339))
			s.removePlan(ctx, plans, plans.PlanID(s.name, label.Name))
		}
	}
}
