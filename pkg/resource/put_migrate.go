package resource

import (
	"context"
	"fmt"
	"slices"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
)

// resolveProviders decides where the state's legacy and moved providers go. It writes nothing to the backend.
func (p *put) resolveProviders(ctx context.Context) ([]state.Replacement, error) {
	registry := engine.Registry(p.engine.Release.Kind)
	if _, foreign := p.start.ForeignLegacy(registry); foreign {
		other := toolchain.OpenTofu
		if p.engine.OpenTofu() {
			other = toolchain.Terraform
		}
		return nil, diagnose.ForeignLegacyProblem(p.name, string(other))
	}

	var requirements []state.Requirement
	if state.Unmapped(p.start, p.Migrations) {
		if p.module.HasRemoteModules() {
			if err := p.engine.GetModules(ctx); err != nil {
				return nil, err
			}
		}
		for _, provider := range p.module.Providers() {
			requirements = append(requirements, state.Requirement{Source: provider.Source, File: provider.File})
		}
	}
	replacements, err := state.Replacements(p.start, requirements, p.Migrations, registry)
	if err != nil || len(replacements) == 0 || p.MigrateProviders && p.Action != config.Drift {
		return replacements, err
	}

	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("the state of %q has provider addresses to migrate", p.name),
		Advice:  "Remove `migrate_providers: false` to let the put replace them.",
	}
	if p.Action == config.Drift {
		problem.Advice = "`action: drift` writes nothing. An apply or a `plan_only` migrates them."
	}
	for _, r := range replacements {
		problem.Details = append(problem.Details, r.String())
	}
	return nil, problem
}

// migrateProviders makes the replacements and reads the result back. Each one
// is a write of its own, so a migration that is cut off leaves less for the next put.
func (p *put) migrateProviders(ctx context.Context, replacements []state.Replacement) error {
	p.log.Printf("Migrating %s in the state:", plural(len(replacements), "provider"))
	before := p.start
	p.stateTouched = true
	if err := p.store.Replace(ctx, p.name, replacements); err != nil {
		return err
	}
	if err := p.readStart(ctx); err != nil {
		return err
	}

	difference := state.SameObjects(before, p.start)
	// More writes than replacements mean that a rival put has migrated the same state and gone on to apply.
	if difference != nil && p.start != nil && p.start.Lineage == before.Lineage && p.start.Serial > before.Serial+uint64(len(replacements)) {
		p.log.Printf("Another run has also written the state meanwhile.")
		difference = nil
	}
	registry := engine.Registry(p.engine.Release.Kind)
	for _, provider := range p.start.Providers() {
		if slices.ContainsFunc(replacements, func(r state.Replacement) bool { return r.From == provider.On(registry) }) {
			difference = fmt.Errorf("%s is still in it", provider)
		}
	}
	if difference != nil {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the state of %q is not as expected after migrating its providers", p.name),
			Details: []string{difference.Error()},
			Advice:  fmt.Sprintf("Compare it with the backend's copy of serial %d before you run the put again.", before.Serial),
		}
	}
	p.log.Printf("Read back: the same lineage, %s.", plural(len(p.start.Instances()), "resource instance"))
	return nil
}
