package resource

import (
	"context"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/workdir"
)

// apply plans and applies in one put. It serves the actions apply, destroy and refresh.
func (s session) apply(ctx context.Context, task config.Apply) (success, error) {
	// Choose the engine, check the variables and read the state. Nothing is written yet.
	work, err := s.prepare(ctx, task.Change)
	defer work.close()
	if err != nil {
		return success{}, err
	}
	if task.Action == config.ActionDestroy && work.nothingToDestroy() {
		return s.finishWithoutState(ctx, work)
	}

	// Create the workspace, move the state out of its bucket, or migrate its providers.
	env, err := s.openForWriting(ctx, work)
	if err != nil {
		return success{}, err
	}

	// Run the engine in the module, and stop at the first failure.
	root, run := work.dir.Init(ctx, env, workdir.AsConfigured)
	if run.Err == nil {
		run = run.Then(importForApply(ctx, task, root, env, work))
	}
	checks, review := s.checks(task.Change, work), &requiredReview{session: s, work: work, current: env.Before}
	if task.RequirePlan {
		checks = append(checks, review.check)
	}
	if run.Err == nil {
		run = run.Then(root.Apply(ctx, task.Change, work.variables, checks))
	}

	// Whatever happened, even an abort: save the state, release the lock, and judge by the facts.
	out := s.commit(env, task.Change, run)
	if out.failure != nil && task.DeleteOnFailure {
		variables := func() (workdir.Variables, error) { return work.variables, nil }
		return success{}, s.rollBack(ctx, failedApply{out, task.Change, work.states, env, root, variables})
	}
	if out.failure != nil {
		return success{}, out.failure
	}
	switch {
	case review.matched != nil: // a review serves once, and the others may still match later merges
		s.removeServedPlan(ctx, work.states, *review.matched)
	case !task.RequirePlan && task.Action != config.ActionRefresh:
		s.removePlan(ctx, work.states, s.planID(work.states))
	}
	return s.finish(ctx, work.states, env, task.Change, out)
}
