package resource

import (
	"context"
	"fmt"
	"slices"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/workdir"
)

// prepared is all that a put needs to plan, gathered without writing anything.
type prepared struct {
	source    *workdir.Source
	imports   []state.Import
	dir       *workdir.Dir
	states    store.Store
	variables workdir.Variables
	// found is the environment as it was read, before it is created, moved or migrated.
	found store.Environment
}

// prepare goes from the cheapest refusal to the dearest. What it returns must be closed, also with an error.
func (s session) prepare(ctx context.Context, change config.Change) (p prepared, err error) {
	if p.source, err = workdir.Open(s.tools, s.buildDir, s.config.Root, change); err != nil {
		return p, err
	}
	if p.imports, err = p.source.Imports(); err != nil {
		return p, err
	}
	defer s.log.Phase("Prepare")()
	if p.dir, err = p.source.ChooseEngine(ctx); err != nil {
		return p, err
	}
	if err := p.dir.Engine.Supports(workdir.Operation(change, nil)); err != nil {
		return p, err
	}
	s.warnOfDroppedProtection(change)

	p.states = store.New(s.config.State, p.dir.Access())
	fedBack, err := p.dir.FedBack(ctx, p.states, s.name)
	if err != nil {
		return p, err
	}
	if p.variables, err = p.dir.Variables(fedBack); err != nil {
		return p, err
	}
	p.dir = p.dir.With(p.variables)
	if s.generated {
		if err := s.requireUnusedName(ctx, p.states); err != nil {
			return p, err
		}
	}

	defer p.dir.AskVersion(ctx)()
	if p.found, err = p.states.Open(ctx, s.name); err != nil {
		return p, err
	}
	if change.Action != config.ActionApply {
		if err := p.found.ConfirmAbsent(ctx); err != nil {
			return p, err
		}
	}
	if p.found.Before == nil && (change.Action == config.ActionDrift || change.Action == config.ActionRefresh) {
		return p, &diagnose.Problem{
			Summary: fmt.Sprintf("the environment %q does not exist", s.label),
			Advice:  fmt.Sprintf("`action: %s` looks at an existing one. Check `env_name`, or apply first.", change.Action),
		}
	}
	return p, nil
}

func (p prepared) close() {
	if p.states != nil {
		p.states.Close()
	}
	if p.source != nil {
		p.source.Close()
	}
}

func (s session) requireUnusedName(ctx context.Context, states store.Store) error {
	taken, err := states.Names(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(taken, s.name) || slices.Contains(taken, s.planID(states).Workspace()) {
		return errNameTaken
	}
	s.log.Printf("Environment %q (generate_random_name)", s.name)
	s.log.Printf("State: %s", states.Address(s.name))
	return nil
}

// nothingToDestroy reports whether a destroy finds its environment gone. The default
// workspace always exists, so a destroy there must still import the objects in import_files.
func (p prepared) nothingToDestroy() bool {
	mustImport := len(p.imports) > 0 && p.found.AlwaysExists
	return p.found.Before == nil && !mustImport
}

// openForWriting makes a put's first writes: it creates the workspace or moves the state, and migrates
// legacy providers. A move or a migration cannot be undone, so the module must first be seen to load.
func (s session) openForWriting(ctx context.Context, p prepared) (store.Environment, error) {
	replacements, err := p.dir.Replacements(ctx, p.found)
	if err != nil {
		return p.found, err
	}
	s.warnOfForgottenName(ctx, p)
	if !p.found.MustMove && len(replacements) == 0 {
		return p.found.OpenForWriting(ctx)
	}
	if err := p.dir.Try(ctx, p.found, replacements); err != nil {
		return p.found, err
	}
	env, err := p.found.OpenForWriting(ctx)
	if err == nil && env.Before != p.found.Before { // a rival that moved it first may have migrated it too
		replacements, err = p.dir.Replacements(ctx, env)
	}
	if err == nil && len(replacements) > 0 {
		env, err = env.Migrate(ctx, replacements, p.dir.Engine.Features.Registry)
	}
	return env, withEffect(err, stateRewritten)
}

// warnOfForgottenName is for a repository that does use workspaces, where a put without a name builds a second copy of everything.
func (s session) warnOfForgottenName(ctx context.Context, p prepared) {
	if !s.ownBackend || s.name != backend.Default || !p.found.Before.Empty() || !backend.Of(s.config.State).HasWorkspaces() {
		return
	}
	names, _ := p.states.Names(ctx) // credentials may be limited to one workspace
	for _, name := range names {
		if planOwner, _ := saved.EnvironmentOf(name); name != backend.Default && planOwner != backend.Default {
			s.log.Warnf("the workspace `default` is empty, though this backend also has %q.\n"+
				"If the state that you mean is in another workspace, stop this build and name it in `env_name`.", name)
			return
		}
	}
}
