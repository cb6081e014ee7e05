package providers

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

// Runner runs the engine. The error of a failed run has a method Stderr() string, which errors.As can find.
type Runner interface {
	// Run runs a command in dir, with exactly the variables of env.
	Run(ctx context.Context, dir string, env environ.Environ, args ...string) error
}

// Engine runs the engine for an Installer.
type Engine interface {
	Runner
	// Init runs init in the module, with -plugin-dir if there is one.
	Init(ctx context.Context, o InitOptions) error
}

// InitOptions are what varies between runs of init.
type InitOptions struct {
	Upgrade, ReadonlyLock bool
	// Env is the whole environment, with the user's TF_CLI_ARGS* still in it.
	Env environ.Environ
}

// Installer installs the modules and providers of one module.
type Installer struct {
	Engine Engine
	// Release is the program that Engine runs.
	Release toolchain.Engine
	// TempDir must outlive every later engine run: providers may be kept there.
	ModuleDir, TempDir string
	// Lockfile is reconcile, readonly or upgrade.
	Lockfile string
	// PluginDir is absolute, or empty.
	PluginDir string
	// Env is what CLIConfig returned.
	Env environ.Environ
	Log *buildlog.Log
}

// Install runs init, and again after each failure that it can mend. It returns
// the environment for all later runs, which differs from Env if the plugin
// cache was bypassed. A checksum that it may not add is a *diagnose.Problem;
// any other failure is the Engine's own error, or the cause of an abort.
func (i Installer) Install(ctx context.Context) (environ.Environ, error) {
	if i.upgrade() && i.readonly() {
		return i.Env, &diagnose.Problem{
			Summary: "the lock file cannot be both upgraded and read-only",
			Advice:  "Remove -upgrade and -lockfile from `env.TF_CLI_ARGS_init` and `env.TF_CLI_ARGS`, and choose with `lockfile` alone.",
		}
	}
	linked, err := i.linkFromImage()
	if err != nil {
		return i.Env, fmt.Errorf("using the providers of the image: %w", err)
	}
	var committed lock
	if i.Release.Features().LockFile && !i.upgrade() {
		committed = readLock(i.ModuleDir)
	}
	if err := i.carryOverVersions(committed); err != nil {
		return i.Env, err
	}

	env, err := i.fetch(ctx)
	if err != nil && ctx.Err() == nil {
		sound, unlinkErr := i.unlinkDamaged(linked)
		if unlinkErr == nil && len(sound) < len(linked) {
			linked = sound
			env, err = i.fetch(ctx)
		}
	}
	if err != nil {
		return i.Env, err
	}
	if err := i.refuseDamaged(linked); err != nil {
		return i.Env, err
	}
	return env, i.reviewLock(committed, linked)
}

// fetch runs init, and goes without the plugin cache if that may be at fault. It returns the environment that worked.
func (i Installer) fetch(ctx context.Context) (environ.Environ, error) {
	lockText, started := lockBytes(i.ModuleDir), time.Now()
	err := i.initAndReconcile(ctx, i.Env)
	if ctx.Err() == nil && i.suspectsCache(err, started) {
		return i.initWithoutCache(ctx, lockText)
	}
	return i.Env, err
}

// initAndReconcile runs init until it works, or fails for anything but a checksum that may be added.
func (i Installer) initAndReconcile(ctx context.Context, env environ.Environ) error {
	options := InitOptions{
		Upgrade:      i.upgrade(),
		ReadonlyLock: i.readonly() && i.Release.Features().ReadonlyLockFile,
		Env:          env,
	}
	for {
		initErr := i.retry(ctx, "init", func() error { return i.Engine.Init(ctx, options) })
		if initErr == nil || ctx.Err() != nil {
			return initErr
		}
		if err := i.reconcile(ctx, initErr); err != nil {
			return err
		}
	}
}

func (i Installer) upgrade() bool {
	return i.Lockfile == "upgrade" || i.Env.Flags("init").Bool("upgrade", false)
}

func (i Installer) readonly() bool {
	flag, _ := i.Env.Flags("init").Last("lockfile")
	return i.Lockfile == "readonly" || flag.Value == "readonly"
}

func (i Installer) lookup() lookup {
	return lookup{env: i.Env, workDir: i.ModuleDir, kind: i.Release.Kind}
}

// installRoot is where init puts providers, as HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
func (i Installer) installRoot() string {
	if !i.Release.Features().LockFile { // the release that brought the lock file also renamed this directory
		return filepath.Join(i.Env.DataDir(i.ModuleDir), "plugins")
	}
	return filepath.Join(i.Env.DataDir(i.ModuleDir), "providers")
}
