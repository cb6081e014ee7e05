package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/toolchain"
)

// Replacements decides where the legacy and moved providers of a state go. It writes nothing to the backend.
func (d *Dir) Replacements(ctx context.Context, env store.Environment) ([]state.Replacement, error) {
	registry := d.Engine.Features.Registry
	if _, foreign := env.Before.ForeignLegacy(registry); foreign {
		other := toolchain.OpenTofu
		if d.Engine.Release.Kind == toolchain.OpenTofu {
			other = toolchain.Terraform
		}
		return nil, diagnose.ForeignLegacyProblem(env.Label(), string(other))
	}

	var requirements []state.Requirement
	if state.Unmapped(env.Before, d.root.Migrations) {
		if d.module.HasRemoteModules() {
			if err := d.Engine.GetModules(ctx); err != nil {
				return nil, err
			}
		}
		for _, provider := range d.module.Providers() {
			requirements = append(requirements, state.Requirement{Source: provider.Source, File: provider.File})
		}
	}
	replacements, err := state.Replacements(env.Before, requirements, d.root.Migrations, registry)
	if len(replacements) > 0 && !d.root.MigrateProviders {
		return nil, Unmigrated(env.Label(), replacements, "Remove `migrate_providers: false` to let the put replace them.")
	}
	return replacements, err
}

// Unmigrated is the refusal of a put that may not make these replacements.
func Unmigrated(name string, replacements []state.Replacement, advice string) error {
	problem := &diagnose.Problem{Summary: fmt.Sprintf("the state of %q has provider addresses to migrate", name), Advice: advice}
	for _, r := range replacements {
		problem.Details = append(problem.Details, r.String())
	}
	return problem
}

// Try makes sure that the module and its providers load on the chosen engine.
// It comes before a migration or a move, after which the engine or the image
// that ran the environment until now may no longer be able to.
func (d *Dir) Try(ctx context.Context, env store.Environment, replacements []state.Replacement) error {
	defer d.Log.Phase("Try the module before the state is changed")()
	target, err := d.trialTarget(env, replacements)
	if err != nil {
		return err
	}
	e, undo, err := d.install(ctx, target, &initRuns{Engine: d.Engine, options: engine.InitOptions{OtherBackend: true}})
	defer undo()
	if err == nil {
		err = e.Validate(ctx)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return errors.Join(&diagnose.Problem{
		Summary: fmt.Sprintf("the module does not load on %s, so the state of %q was neither migrated nor moved", d.Engine.Release, env.Label()),
		Advice:  "Whatever ran this environment before still can. Mend the module, or choose another `engine_version`.",
	}, err)
}

// trialTarget is a local workspace of the real one's name, since a module may look things up by terraform.workspace.
// Its state names the providers as they will be, so init also installs those whose resources have left the configuration.
func (d *Dir) trialTarget(env store.Environment, replacements []state.Replacement) (backend.Target, error) {
	workspace := backend.Of(d.state).Workspace(env.Name)
	workspaces := d.Disk.Path("trial")
	file := filepath.Join(workspaces, workspace, "terraform.tfstate")
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return backend.Target{}, err
	}
	// With encryption, OpenTofu may refuse a state in clear.
	if !d.Access().Encrypted() {
		providers := state.ProvidersAfter(env.Before, replacements, d.Engine.Features.Registry)
		if err := os.WriteFile(file, state.Requiring(providers), 0o600); err != nil {
			return backend.Target{}, err
		}
	}
	return backend.Local(file).With("workspace_dir", workspaces).Target(workspace, d.Disk.TempDir)
}
