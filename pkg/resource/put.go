package resource

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
)

// Put plans, applies or destroys an environment. Paths in the request start at dir.
func Put(ctx context.Context, request Request, dir string, log io.Writer) (Response, error) {
	relay := buildlog.NewRelay(ctx, log)
	defer relay.Close()
	grace, cancel := engine.Grace(ctx)
	defer cancel()
	// File times can lag the clock by a tick.
	p := put{grace: grace, progress: progress{started: time.Now().Add(-20 * time.Millisecond)}}
	defer p.cleanUp()

	var response Response
	err := p.begin(ctx, config.Put, request, dir, relay)
	if err == nil {
		p.buildDir, err = filepath.Abs(dir)
	}
	if err == nil {
		response, err = p.run(ctx)
	}
	if err == nil && ctx.Err() == nil {
		p.log.Success("%s", p.success)
		return response, nil
	}
	if err == nil {
		err = ctx.Err()
	}
	return Response{}, p.fail(p.complete(p.explain(ctx, err)))
}

type put struct {
	step
	// grace outlasts an abort, for saving state and releasing the lock.
	grace    context.Context
	buildDir string
	store    store

	configured configured
	module     *module.Module
	engine     *engine.Engine
	// varFiles hold every variable; againFiles, for plan_run, those that must be given beside the plan.
	varFiles, againFiles []string
	imports              []module.Import
	// fullEnv is the environment before plan_run withheld its TF_VAR_*.
	fullEnv map[string]string
	// differences describe the variables' values that the predecessor read otherwise.
	differences []string

	// start is the state before the engine ran in the module; nil if there was none.
	start  *state.Snapshot
	target backend.Target
	progress
}

func (p *put) run(ctx context.Context) (Response, error) {
	if err := p.prepare(); err != nil {
		return Response{}, err
	}
	switch {
	case p.Action == config.Unlock:
		return p.removeLock(ctx)
	case p.PlanRun:
		return p.runSavedPlan(ctx)
	}

	if err := p.phase("Prepare", func() error { return p.prepareEnvironment(ctx) }); err != nil {
		return Response{}, err
	}
	if p.nothingToDestroy() {
		p.log.Printf("There is no state, so there is nothing to destroy.")
		if len(p.imports) > 0 {
			p.log.Warnf("import_files is not used for a workspace that does not exist.")
		}
		return p.finishDestroy(ctx, "")
	}
	if err := p.init(ctx); err != nil {
		return Response{}, p.settle(ctx, backend.Incidental, err)
	}
	if p.Action == config.Drift {
		return p.drift(ctx)
	}
	if err := p.importResources(ctx); err != nil {
		return Response{}, p.settle(ctx, backend.Incidental, err)
	}
	if p.PlanOnly {
		return p.savePlan(ctx)
	}
	counts, err := p.apply(ctx, p.operation())
	return p.finish(ctx, counts, err)
}

// nothingToDestroy reports whether a destroy finds its environment gone. One
// that needs no creating may still have objects that only import_files knows.
func (p *put) nothingToDestroy() bool {
	importable := len(p.imports) > 0 && (p.name == backend.Default || p.Storage != nil)
	return p.Action == config.Destroy && !p.PlanOnly && p.start == nil && !importable
}

// prepareEnvironment goes from a valid request to a workspace that the module's engine can open.
func (p *put) prepareEnvironment(ctx context.Context) error {
	if err := p.chooseEngine(ctx); err != nil {
		return err
	}
	if err := p.engine.Supports(p.operation()); err != nil {
		return err
	}
	if err := p.prepareAccess(); err != nil {
		return err
	}
	// With `storage` the state's outputs are variables; otherwise a fault in them is found before anything remote is touched.
	if p.Storage == nil {
		if err := p.prepareVariables(); err != nil {
			return err
		}
	}
	if err := p.generateName(ctx); err != nil {
		return err
	}
	// Init needs the engine to have told its version, which takes about as long as the read.
	var asking sync.WaitGroup
	asking.Go(func() { _, _ = p.engine.Version(ctx) }) // init asks again if this fails
	err := p.readStart(ctx)
	if asking.Wait(); err != nil {
		return err
	}
	if p.Storage != nil {
		if err := p.prepareVariables(); err != nil {
			return err
		}
	}
	return p.openEnvironment(ctx)
}

func (p *put) readStart(ctx context.Context) (err error) {
	if p.start, err = p.store.Read(ctx, p.name, state.Whole); err != nil {
		return err
	}
	p.log.Secret(p.start.Secrets()...)
	if p.start != nil && saved.Holds(p.start.Contents()) {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the workspace %q holds another environment's saved plan", p.name),
			Advice:  "Choose a name that does not end in " + backend.PlanSuffix + ", or apply that environment first, which removes its plan.",
		}
	}
	return nil
}

// openEnvironment makes every check that can refuse the put before its first write.
func (p *put) openEnvironment(ctx context.Context) error {
	if p.start == nil && (p.Action == config.Drift || p.Action == config.Refresh) {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the environment %q does not exist", p.name),
			Advice:  fmt.Sprintf("`action: %s` looks at an existing one. Check `env_name`, or apply first.", p.Action),
		}
	}
	if p.PlanOnly {
		if err := p.store.CanSavePlan(ctx, p.name); err != nil {
			return err
		}
	}
	replacements, err := p.resolveProviders(ctx)
	if err != nil || p.Action == config.Drift || p.nothingToDestroy() {
		return err
	}

	// Only a state in a bucket has a time.
	moves := p.MigratedFromStorage != nil && p.start != nil && !p.start.Modified.IsZero()
	if moves {
		if err := p.tryModule(ctx, replacements); err != nil {
			return err
		}
		p.stateTouched = true
	}
	changed, err := p.store.Open(ctx, p.name, p.start)
	if err == nil && changed {
		if err = p.readStart(ctx); err == nil {
			replacements, err = p.resolveProviders(ctx)
		}
	}
	if err != nil || len(replacements) == 0 {
		return err
	}
	if !moves {
		if err := p.tryModule(ctx, replacements); err != nil {
			return err
		}
	}
	return p.migrateProviders(ctx, replacements)
}

func (p *put) phase(title string, work func() error) error {
	defer p.log.Phase(title)()
	return work()
}

// respond reads one snapshot for the version and the outputs.
func (p *put) respond(ctx context.Context, changes string) (Response, error) {
	current, err := p.store.Read(ctx, p.name, state.Outputs)
	if err != nil {
		return Response{}, err
	}
	return Response{Version: versionOf(p.name, current), Metadata: p.metadata(current, "", changes)}, nil
}
