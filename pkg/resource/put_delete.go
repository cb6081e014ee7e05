package resource

import (
	"context"
	"errors"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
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

	var err error
	if p.PlanRun { // a destroy has no plan to take its variables from
		err = p.restoreVariables()
	}
	if err == nil {
		var counts string
		counts, err = p.apply(ctx, engine.Operation{Mode: engine.Destroy, VarFiles: p.varFiles, Parallelism: p.Parallelism})
		if err = p.settleApply(ctx, err); err == nil {
			_, err = p.finishDestroy(ctx, counts)
		}
	}
	if err == nil {
		p.effect = "delete_on_failure then destroyed the environment."
		return failed
	}
	cleanUp := diagnose.Explain(err, false, diagnose.Situation{EnvName: p.name})
	cleanUp.Summary = "delete_on_failure could not clean up: " + cleanUp.Summary
	return errors.Join(failed, cleanUp)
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
