package providers

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/mattn/go-shellwords"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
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

var (
	firstWithLockFile     = version.Must(version.NewVersion("0.14.0"))
	firstWithReadonlyFlag = version.Must(version.NewVersion("0.15.0"))
)

// run is one call of Install.
type run struct {
	Installer
	upgrade, readonly bool
	pluginDirs        []string
	settings          settings
	// cache is the plugin cache in use, until it is bypassed.
	cache     string
	overrides map[string]string
	mended    map[string]bool
}

// Install runs init, and again after each failure that it can mend. A checksum
// that it may not add is a *diagnose.Problem; any other failure is the
// Engine's own error.
func (i Installer) Install(ctx context.Context) error {
	r, err := i.newRun()
	if err != nil {
		return err
	}
	before := r.readLock()
	if r.OpenTofu && !r.upgrade && !r.readonly {
		if err := r.carryOverVersions(before); err != nil {
			return err
		}
	}
	for {
		cached, lockText := r.cacheTimes(), lockBytes(r.ModuleDir)
		err := r.retrying(ctx, "init", func() error {
			return r.Engine.Init(ctx, InitOptions{
				Upgrade:      r.upgrade,
				ReadonlyLock: r.readonly && r.atLeast(firstWithReadonlyFlag),
				Env:          maps.Clone(r.overrides),
			})
		})
		switch {
		case ctx.Err() != nil:
			return err
		case r.cacheIsAtFault(err, cached):
			err = r.bypassCache(lockText)
		case err == nil:
			return r.reviewLock(before)
		default:
			err = r.reconcile(ctx, err)
		}
		if err != nil {
			return err
		}
	}
}

func (i Installer) newRun() (*run, error) {
	r := &run{
		Installer: i,
		upgrade:   i.Lockfile == "upgrade",
		readonly:  i.Lockfile == "readonly",
		overrides: map[string]string{},
		mended:    map[string]bool{},
	}
	for _, dir := range r.flag("plugin-dir") {
		r.pluginDirs = append(r.pluginDirs, r.place().abs(dir))
	}
	if i.PluginDir != "" {
		r.pluginDirs = append(r.pluginDirs, i.PluginDir)
	}
	if values := r.flag("upgrade"); len(values) > 0 {
		asked, _ := strconv.ParseBool(values[len(values)-1])
		r.upgrade = r.upgrade || asked
	}
	r.readonly = r.readonly || slices.Contains(r.flag("lockfile"), "readonly")
	if r.upgrade && r.readonly {
		return nil, &diagnose.Problem{
			Summary: "the lock file cannot be both upgraded and read-only",
			Advice:  "Remove -upgrade and -lockfile from `env.TF_CLI_ARGS_init` and `env.TF_CLI_ARGS`, and choose with `lockfile` alone.",
		}
	}
	// The engine reports a configuration that cannot be read.
	r.settings, _ = r.place().load()
	r.cache = r.cacheDir()
	return r, nil
}

func (r *run) place() place { return place{r.Env, r.ModuleDir, r.OpenTofu} }

func (r *run) atLeast(first *version.Version) bool {
	return r.Version == nil || r.Version.Core().GreaterThanOrEqual(first)
}

// flag returns the values that the environment gives to a flag of init.
func (r *run) flag(name string) []string {
	var values []string
	for _, variable := range []string{"TF_CLI_ARGS_init", "TF_CLI_ARGS"} {
		args, _ := shellwords.Parse(r.Env[variable]) // the engine reports bad quoting
		for at, arg := range args {
			flag, value, hasValue := strings.Cut(arg, "=")
			switch {
			case flag != "-"+name && flag != "--"+name:
			case hasValue:
				values = append(values, value)
			case name == "upgrade":
				values = append(values, "true")
			case at+1 < len(args):
				values = append(values, args[at+1])
			}
		}
	}
	return values
}
