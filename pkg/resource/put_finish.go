package resource

import (
	"context"
	"fmt"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
)

// finish stores the result of an apply, whatever it was, and answers.
func (p *put) finish(ctx context.Context, counts string, applyErr error) (Response, error) {
	if err := p.settleApply(ctx, applyErr); err != nil {
		return Response{}, p.deleteOnFailure(ctx, err)
	}
	p.effect = fmt.Sprintf("The %s itself succeeded, and the state is saved.", p.Action)
	if p.Action == config.Destroy {
		return p.finishDestroy(ctx, counts)
	}
	if p.Action == config.Apply || p.PlanRun {
		p.removePlan(ctx)
	}
	p.success = verdict(map[config.Action]string{config.Apply: "Applied", config.Refresh: "Refreshed"}[p.Action], p.name, counts)
	return p.respond(ctx, counts)
}

func verdict(verb, name, counts string) string {
	if counts == "" {
		return fmt.Sprintf("%s %q.", verb, name)
	}
	return fmt.Sprintf("%s %q: %s.", verb, name, counts)
}

// removePlan only warns: a plan that stays is refused as soon as the state has moved.
func (p *put) removePlan(ctx context.Context) {
	if err := p.store.RemovePlan(ctx, p.name); err != nil && ctx.Err() == nil {
		p.log.Warnf("a saved plan may remain: %v", diagnose.Explain(err, false, diagnose.Situation{EnvName: p.name}))
	}
}

// finishDestroy removes the environment, unless a destroy with targets has left some of it.
func (p *put) finishDestroy(ctx context.Context, counts string) (Response, error) {
	p.removePlan(ctx)
	if p.target.Type != "" { // the engine ran
		left, err := p.store.Read(ctx, p.name, state.Whole)
		if err != nil {
			return Response{}, err
		}
		if n := len(left.Instances()); n > 0 {
			p.success = verdict("Destroyed part of", p.name, counts) + " It keeps " + plural(n, "resource instance") + "."
			return Response{Version: versionOf(p.name, left), Metadata: p.metadata(left, "", counts)}, nil
		}
	}
	if err := p.store.Remove(ctx, p.name); err != nil {
		return Response{}, err
	}
	p.success = verdict("Destroyed", p.name, counts)
	version := Version{EnvName: p.name}
	if p.Storage != nil {
		version.LastModified = timestamp(time.Now())
	}
	return Response{Version: version, Metadata: p.metadata(nil, "", counts)}, nil
}
