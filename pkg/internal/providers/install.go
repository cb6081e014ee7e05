package providers

import (
	"context"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/buildlog"
)

// Engine runs the engine for an Installer. The error of a failed run has a
// method Stderr() string, which errors.As can find. In both methods env holds
// overrides for one run, and an empty value unsets a variable.
type Engine interface {
	// Init runs init in the module, with -plugin-dir if there is one.
	Init(ctx context.Context, o InitOptions) error
	// Run runs any other command in dir.
	Run(ctx context.Context, dir string, env map[string]string, args ...string) error
}

// InitOptions are what varies between runs of init.
type InitOptions struct {
	Upgrade, ReadonlyLock bool
	Env                   map[string]string
}

// Installer installs the modules and providers of one module.
type Installer struct {
	Engine Engine
	// Command is "terraform" or "tofu", for advice.
	Command  string
	Version  *version.Version
	OpenTofu bool
	// TempDir must outlive every later engine run: providers may be kept there.
	ModuleDir, TempDir string
	// Lockfile is reconcile, readonly or upgrade.
	Lockfile string
	// PluginDir is absolute, or empty.
	PluginDir string
	// Env is the engine's environment after CLIConfig. Install writes into it
	// whatever later runs must also see.
	Env map[string]string
	Log *buildlog.Log
}

// Install runs init.
func (i Installer) Install(ctx context.Context) error {
	return i.Engine.Init(ctx, InitOptions{Upgrade: i.Lockfile == "upgrade", ReadonlyLock: i.Lockfile == "readonly"})
}
