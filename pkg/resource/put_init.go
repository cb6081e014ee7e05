package resource

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/providers"
)

// init prepares the user's directory, with the environment's workspace already selected.
func (p *put) init(ctx context.Context) (err error) {
	defer p.log.Phase("Init")()
	if p.target, err = p.store.Target(ctx, p.name, p.engine); err != nil {
		return err
	}
	undo, err := p.initModule(ctx, p.target, engine.InitOptions{Frozen: p.PlanRun})
	p.finally(undo)
	return err
}

// initModule runs init against target. Call undo when the engine is done with that backend, also after a failure.
func (p *put) initModule(ctx context.Context, target backend.Target, options engine.InitOptions) (undo func(), err error) {
	removeBlock, err := p.module.SetBackend(target.Block, target.Type)
	if err != nil {
		return removeBlock, err
	}
	// Init stores the backend's credentials here. One that came with the input is not ours to trust.
	stored := p.engine.BackendState()
	undo = func() {
		removeBlock()
		_ = os.Remove(stored) // init may not have got that far
		_ = os.Remove(filepath.Join(p.engine.DataDir(), "environment"))
	}
	if err := os.Remove(stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return undo, err
	}

	options.BackendFile, options.Workspace = target.File, target.Workspace
	if p.PluginDir != "" {
		options.PluginDir = config.Resolve(p.around.ModuleDir, p.PluginDir)
	}
	lockfile := p.Lockfile
	if p.PlanRun && lockfile == "upgrade" { // the plan has fixed its providers
		lockfile = "reconcile"
	}
	env, err := providers.Installer{
		Engine: initialiser{p.engine, options}, Release: p.engine.Release,
		ModuleDir: p.around.ModuleDir, TempDir: p.around.TempDir, Lockfile: lockfile, PluginDir: options.PluginDir, Env: environ.Of(p.env), Log: p.log,
	}.Install(ctx)
	maps.Insert(p.env, env.All())
	return undo, err
}

// initialiser is the engine as package providers sees it.
type initialiser struct {
	*engine.Engine
	options engine.InitOptions
}

func (i initialiser) Init(ctx context.Context, o providers.InitOptions) error {
	changed := maps.Collect(o.Env.All())
	maps.DeleteFunc(changed, func(name, value string) bool { return i.Env[name] == value })
	i.options.Upgrade, i.options.ReadonlyLock, i.options.Env = o.Upgrade, o.ReadonlyLock, changed
	return i.Engine.Init(ctx, i.options)
}

func (i initialiser) Run(ctx context.Context, dir string, env environ.Environ, args ...string) error {
	overrides := maps.Collect(env.All())
	for name := range i.Env {
		overrides[name] = env.Get(name) // an empty value unsets the variable
	}
	return i.Engine.Run(ctx, dir, overrides, args...)
}
