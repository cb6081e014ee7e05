package workdir

import (
	"context"
	"os"

	"terraform-resource/internal/files"
	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/providers"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
)

// Root is a directory that has been through init, with the environment's workspace selected.
type Root struct {
	*Dir
	// engine has what init added to the environment.
	engine *engine.Engine
	target backend.Target
}

// Versions says whether init may choose newer providers than the lock file names.
type Versions bool

// A saved plan has fixed its providers, whatever the pipeline says about upgrades.
const (
	AsConfigured Versions = false
	AsPlanned    Versions = true
)

// Init prepares the directory for an environment. The Root is nil if the run fails.
func (d *Dir) Init(ctx context.Context, env store.Environment, versions Versions) (*Root, engine.Result) {
	defer d.Log.Phase("Init")()
	target, err := env.Target()
	if err != nil {
		return nil, engine.Result{Err: err}
	}
	init := initRuns{Engine: d.Engine, versions: versions}
	e, undo, err := d.install(ctx, target, &init)
	d.onClose(undo)
	if err == nil {
		err = env.Select(ctx, e.DataDir())
	}
	if err != nil {
		return nil, init.result.Ending(err)
	}
	return &Root{Dir: d, engine: e, target: target}, init.result.Ending(nil)
}

// install runs init against target, and returns the engine for the runs after it.
// Call undo when that engine is done with the backend, also after a failure.
func (d *Dir) install(ctx context.Context, target backend.Target, init *initRuns) (_ *engine.Engine, undo func(), err error) {
	removeBlock, err := d.module.SetBackend(target.Block, target.Type)
	if err != nil {
		return nil, removeBlock, err
	}
	// Init stores the backend's credentials here. A file that came with the input is not ours to trust.
	stored := engine.BackendFile(d.Engine.DataDir())
	undo = func() {
		removeBlock()
		_ = os.Remove(stored) // init may not have got that far
		_ = os.Remove(engine.SelectionFile(d.Engine.DataDir()))
	}
	if err := files.Remove(stored); err != nil {
		return nil, undo, err
	}

	init.options.BackendConfig, init.options.Workspace = target.ConfigFile, target.Workspace
	init.options.PluginDir = fspath.Resolve(d.Path, d.root.PluginDir)
	lockfile := d.root.Lockfile
	if init.versions == AsPlanned && lockfile == "upgrade" {
		lockfile = "reconcile"
	}
	env, err := providers.Installer{
		Engine: init, Release: d.Engine.Release, Env: d.Engine.Env, Log: d.Log,
		ModuleDir: d.Path, TempDir: d.Disk.TempDir, Lockfile: lockfile, PluginDir: init.options.PluginDir,
	}.Install(ctx)
	return d.Engine.WithEnv(env), undo, err
}

// initRuns is the engine as package providers sees it. That may run init several times, and result gathers them all.
type initRuns struct {
	*engine.Engine
	options  engine.InitOptions
	versions Versions
	result   engine.Result
}

func (i *initRuns) Init(ctx context.Context, o providers.InitOptions) error {
	options := i.options
	options.Upgrade = o.Upgrade && i.versions == AsConfigured
	options.ReadonlyLock = o.ReadonlyLock
	i.result = i.result.Then(i.WithEnv(o.Env).Init(ctx, options))
	return i.result.Err
}
