package resource

import (
	"context"
	"errors"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/state"
)

// deleteOnFailure destroys an environment whose apply failed, but only if this
// put began to change it and ended in a way that leaves its state complete.
func (p *put) deleteOnFailure(ctx context.Context, failed error) error {
	if !p.DeleteOnFailure || p.Action != config.Apply {
		return failed
	}
	if why := p.whyNotDelete(ctx, failed); why != "" {
		p.log.Printf("delete_on_failure destroys nothing, because %s.", why)
		return failed
	}
	p.log.Warnf("the apply failed, so delete_on_failure destroys %q. The error follows at the end.", p.name)

	err := p.destroyFailed(ctx)
	if errors.Is(err, errOvertaken) {
		p.log.Printf("delete_on_failure destroys nothing, because %v.", errOvertaken)
		p.effect = "Some resources were changed. Another run has written the state since, so nothing was destroyed."
		return failed
	} else if err == nil {
		return failed
	}
	cleanUp := diagnose.Explain(err, false, diagnose.Situation{EnvName: p.name})
	cleanUp.Summary = "delete_on_failure could not clean up: " + cleanUp.Summary
	return errors.Join(failed, cleanUp)
}

var errOvertaken = errors.New("another run has written the state since the apply failed")

// destroyFailed destroys the state that the failed apply left, and no later
// one: a rival that was waiting for the lock gets it first.
func (p *put) destroyFailed(ctx context.Context) error {
	if p.PlanRun { // a destroy has no plan to take its variables from
		if err := p.restoreVariables(); err != nil {
			return err
		}
	}
	op := engine.Operation{Mode: engine.Destroy, VarFiles: p.varFiles, Parallelism: p.Parallelism}
	counts, err := p.applyApproved(ctx, op, func(summary plan.Summary) error {
		current, err := p.store.Read(ctx, p.name, state.Head)
		if err != nil {
			return err
		}
		if versionOf(p.name, current) != versionOf(p.name, p.start) {
			return errOvertaken
		}
		// The apply's plan has had its warnings, and this one lacks whatever the apply did not get to create.
		return p.guards().Guards.Check(summary)
	})
	if errors.Is(err, errOvertaken) {
		return err
	}
	if err := p.settleApply(ctx, err); err != nil {
		return err
	}
	p.effect = "delete_on_failure then destroyed the resources."
	response, err := p.finishDestroy(ctx, counts)
	if response.Version.Serial != "" {
		p.effect = "delete_on_failure then destroyed only part of the environment."
	} else if err == nil {
		p.effect = "delete_on_failure then destroyed the environment."
	}
	return err
}

func (p *put) whyNotDelete(ctx context.Context, failed error) string {
	failure, _ := errors.AsType[*diagnose.Failure](failed)
	switch kind := diagnose.KindOf(failed); {
	case ctx.Err() != nil || failure != nil && failure.Interrupted:
		return "the put was aborted"
	case failure == nil || !failure.Began:
		return "this put changed no resource"
	case kind.Died() || kind == diagnose.ProviderCrash:
		return "a crash leaves the state in doubt"
	case p.unsettled || failure.OnlySaving():
		return "the failure concerns the backend"
	}
	return ""
}
