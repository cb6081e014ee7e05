package resource

import (
	"context"
	"errors"
	"fmt"
	"os"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
)

// tryModule makes sure that the module and its providers load on the chosen
// engine. It comes before a migration or a move, after which the engine or the
// image that ran the environment until now may no longer be able to.
func (p *put) tryModule(ctx context.Context, replacements []state.Replacement) error {
	defer p.log.Phase("Try the module before the state is changed")()
	target, err := p.trialTarget(ctx, replacements)
	if err != nil {
		return err
	}
	undo, err := p.initModule(ctx, target, engine.InitOptions{OtherBackend: true})
	defer undo()
	if err == nil {
		err = p.engine.Validate(ctx)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return errors.Join(&diagnose.Problem{
		Summary: fmt.Sprintf("the module does not load on %s, so the state of %q was neither migrated nor moved", p.engine.Release, p.name),
		Advice:  "Whatever ran this environment before still can. Mend the module, or choose another `engine_version`.",
	}, err)
}

// trialTarget is a local state that names the providers of the real one, as they
// will be. Init then also installs those whose resources have left the configuration.
func (p *put) trialTarget(ctx context.Context, replacements []state.Replacement) (backend.Target, error) {
	file := p.tempFile("trial.tfstate")
	// With encryption, OpenTofu may refuse a state in clear.
	if p.around.Encryption == nil && p.env["TF_ENCRYPTION"] == "" {
		providers := state.ProvidersAfter(p.start, replacements, engine.Registry(p.engine.Release.Kind))
		if err := os.WriteFile(file, state.Requiring(providers), 0o600); err != nil {
			return backend.Target{}, err
		}
	}
	return backend.New(backend.Local(file), p.around).Target(ctx, backend.Default, p.engine)
}
