package resource

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/providers"
)

// init prepares the user's directory, with the environment's workspace already selected.
func (p *put) init(ctx context.Context) (err error) {
	defer p.log.Phase("Init")()
	if p.target, err = p.store.Target(ctx, p.name, p.engine); err != nil {
		return err
	}
	undo, err := p.module.SetBackend(p.target.Block, p.target.Type)
	if err != nil {
		return err
	}
	// Init stores the backend's credentials here. One that came with the input is not ours to trust.
	stored := p.engine.BackendState()
	p.finally(func() {
		undo()
		_ = os.Remove(stored) // init may not have got that far
		_ = os.Remove(filepath.Join(p.engine.DataDir(), "environment"))
	})
	if err := os.Remove(stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	options := engine.InitOptions{BackendFile: p.target.File, Workspace: p.target.Workspace, Frozen: p.PlanRun}
	if p.PluginDir != "" {
		options.PluginDir = config.Resolve(p.around.ModuleDir, p.PluginDir)
	}
	lockfile := p.Lockfile
	if p.PlanRun && lockfile == "upgrade" { // the plan has fixed its providers
		lockfile = "reconcile"
	}
	release := p.engine.Release
	return providers.Installer{
		Engine: initialiser{p.engine, options}, Command: release.Kind.Binary(), Version: release.Version, OpenTofu: p.engine.OpenTofu(),
		ModuleDir: p.around.ModuleDir, TempDir: p.around.TempDir, Lockfile: lockfile, PluginDir: options.PluginDir, Env: p.env, Log: p.log,
	}.Install(ctx)
}

// initialiser is the engine as package providers sees it.
type initialiser struct {
	*engine.Engine
	options engine.InitOptions
}

func (i initialiser) Init(ctx context.Context, o providers.InitOptions) error {
	i.options.Upgrade, i.options.ReadonlyLock, i.options.Env = o.Upgrade, o.ReadonlyLock, o.Env
	return i.Engine.Init(ctx, i.options)
}
