package resource

import (
	"context"
	"errors"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/workdir"
)

var errOvertaken = errors.New("another run has written the state since the apply failed")

// failedApply is what delete_on_failure needs to undo an apply.
type failedApply struct {
	outcome
	change config.Change
	states store.Store
	env    store.Environment
	// root is nil if init failed, and then nothing is destroyed.
	root *workdir.Root
	// variables is a function, because a saved plan may not tell them, and its put has had no need of them so far.
	variables func() (workdir.Variables, error)
}

// rollBack is delete_on_failure. It returns the apply's failure, with what became of the environment.
func (s session) rollBack(ctx context.Context, failed failedApply) error {
	if ctx.Err() != nil {
		failed.keepBecause = "the put was aborted"
	}
	if failed.keepBecause != "" {
		s.log.Printf("delete_on_failure destroys nothing, because %s.", failed.keepBecause)
		return failed.failure
	}
	s.log.Warnf("the apply failed, so delete_on_failure destroys %q. The error follows at the end.", s.label)
	applyErr := failed.failure.cause

	variables, err := failed.variables()
	if err != nil {
		return withEffect(errors.Join(applyErr, s.couldNotCleanUp(err)), failed.effect)
	}
	// It destroys the state that the failed apply left, and no later one: a rival that was waiting for the lock gets it first.
	env := failed.env
	env.Before = failed.after
	stillOurs := func(ctx context.Context, _ plan.Reviewed) error {
		current, err := env.Read(ctx, state.Head)
		if err == nil && versionOf(s.name, current) != versionOf(s.name, failed.after) {
			return errOvertaken
		}
		return err
	}
	destroy := config.Change{Action: config.ActionDestroy, Parallelism: failed.change.Parallelism}
	checks := append(plan.Checks{stillOurs, plan.OnSummary(guardsOf(failed.change).Check)}, s.planChecks(failed.change)...)
	run := failed.root.Apply(ctx, destroy, variables, checks)
	out := s.commit(env, destroy, run)

	if out.failure == nil {
		s.removePlan(ctx, failed.states, s.planID(failed.states))
		done, err := s.finish(ctx, failed.states, env, destroy, out)
		switch {
		case err != nil:
			return withEffect(errors.Join(applyErr, s.couldNotCleanUp(errors.Unwrap(err))), "delete_on_failure then destroyed the resources.")
		case done.Version.Serial != "":
			return withEffect(applyErr, "delete_on_failure then destroyed only part of the environment.")
		}
		return withEffect(applyErr, "delete_on_failure then destroyed the environment.")
	}
	if errors.Is(out.failure, errOvertaken) {
		s.log.Printf("delete_on_failure destroys nothing, because %v.", errOvertaken)
		return withEffect(applyErr, someChanged+" Another run has written the state since, so nothing was destroyed.")
	}
	both := *out.failure
	both.cause = errors.Join(applyErr, s.couldNotCleanUp(both.cause))
	if !out.progress.Began {
		both.effect = failed.effect
	}
	return &both
}

func (s session) couldNotCleanUp(err error) error {
	problem := diagnose.Explain(err, false, s.situation())
	problem.Summary = "delete_on_failure could not clean up: " + problem.Summary
	return problem
}
