// Package workdir makes one root module ready to run, in stages that each
// return what the next one needs: a Source is the checked directory, a Dir adds
// the engine and its credentials, and a Root has been through init.
package workdir

import (
	"context"
	"iter"
	"maps"
	"os"
	"sync"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/providers"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/toolchain"
)

// Tools is what every step has for running engines, with or without a module.
type Tools struct {
	// Env is our own environment, with the pipeline's `env` over it.
	Env  environ.Environ
	Disk *backend.Disk
	Log  *buildlog.Log
	// Labels are for messages only.
	Labels diagnose.Labels

	settings config.Tools
	state    config.State
	// noteEngineRead gives the step's first reason for reading through the engine.
	noteEngineRead func(reason error)
}

// NewTools runs nothing.
func NewTools(settings config.Settings, env environ.Environ, disk *backend.Disk, log *buildlog.Log) Tools {
	var once sync.Once
	t := Tools{Env: env, Disk: disk, Log: log, settings: settings.Tools, state: settings.State}
	t.noteEngineRead = func(reason error) {
		once.Do(func() { log.Printf("Reading the state through the engine: %v.", reason) })
	}
	// Terraform would store the state in the clear, so it must not be chosen by default.
	switch {
	case env.Get("TF_ENCRYPTION") == "":
	case t.kind() == "":
		t.settings.Engine = string(toolchain.OpenTofu)
	case t.kind() == toolchain.Terraform:
		log.Warnf("Terraform ignores TF_ENCRYPTION, and stores the state unencrypted. Set `engine: opentofu` to encrypt it.")
	}
	return t
}

// WithState returns tools for a state whose place the request alone did not tell.
func (t Tools) WithState(state config.State) Tools {
	t.state = state
	return t
}

// kind is empty if the pipeline leaves the choice to us.
func (t Tools) kind() toolchain.Kind { return toolchain.Kind(t.settings.Engine) }

func (t Tools) setup(release toolchain.Engine) engine.Setup {
	return engine.Setup{Release: release, Env: t.Env, TempDir: t.Disk.TempDir, LockTimeout: t.settings.LockTimeout, Log: t.Log}
}

// Access returns the way to a backend for work that has no module.
func (t Tools) Access() backend.Access {
	return t.access(t.newFinder(t.Disk.TempDir), t.kind(), nil)
}

// access reads with the engines that f finds, starting with this kind.
func (t Tools) access(f *finder, kind toolchain.Kind, encryptionVarFiles []string) backend.Access {
	engines := func(ctx context.Context) iter.Seq2[engine.Setup, error] {
		return func(yield func(engine.Setup, error) bool) {
			for release, err := range f.Readers(ctx, toolchain.Request{Kind: kind, Version: t.settings.EngineVersion}) {
				setup := t.setup(release)
				setup.EarlyVarFiles = encryptionVarFiles
				if err == nil && (backend.Of(t.state).Hosted() || backend.Of(t.state.PlanBackend()).Hosted()) {
					setup.Env, err = t.withCLIConfig(providers.CLI{Env: t.Env, WorkDir: f.dir, Release: release})
				}
				if !yield(setup, err) {
					return
				}
			}
		}
	}
	return backend.Access{
		Env: t.Env, Disk: t.Disk, Log: t.Log, Labels: t.Labels, Passphrase: t.state.PlanEncryptionKey,
		Direct: t.state.DirectRead, NoteEngineRead: t.noteEngineRead, Engines: engines,
		InstalledOpenTofu: func() (toolchain.Engine, bool) { return f.Installed(toolchain.OpenTofu) },
	}
}

// withCLIConfig returns cli's environment with a configuration that holds the step's tokens and cli's mirror.
func (t Tools) withCLIConfig(cli providers.CLI) (_ environ.Environ, err error) {
	cli.Tokens = map[string]string{}
	maps.Copy(cli.Tokens, t.settings.RegistryTokens)
	maps.Copy(cli.Tokens, backend.Of(t.state.PlanBackend()).Tokens(cli.Env))
	maps.Copy(cli.Tokens, backend.Of(t.state).Tokens(cli.Env))
	if cli.Dir, err = os.MkdirTemp(t.Disk.TempDir, "cli-"); err != nil {
		return cli.Env, err
	}
	return providers.CLIConfig(cli)
}

// finder finds engines. It keeps the runner of each executable that it has asked
// for its version, because terraform-exec would otherwise ask again.
type finder struct {
	*toolchain.Toolchain
	tools   Tools
	dir     string
	runners map[string]*engine.Engine
}

// newFinder returns a finder whose engines work in dir.
func (t Tools) newFinder(dir string) *finder {
	f := &finder{tools: t, dir: dir, runners: map[string]*engine.Engine{}}
	f.Toolchain = &toolchain.Toolchain{Env: t.Env, Mirror: t.settings.EngineMirror, Log: t.Log, Probe: f.probe}
	return f
}

func (f *finder) runner(setup engine.Setup) (*engine.Engine, error) {
	if known, found := f.runners[setup.Release.Path]; found {
		return known.With(setup), nil
	}
	e, err := engine.New(setup, f.dir)
	if err == nil {
		f.runners[setup.Release.Path] = e
	}
	return e, err
}

func (f *finder) probe(ctx context.Context, path string) (*version.Version, error) {
	e, err := f.runner(f.tools.setup(toolchain.Engine{Path: path}))
	if err != nil {
		return nil, err
	}
	return e.Version(ctx)
}
