// Package engine runs Terraform or OpenTofu. It is the only importer of
// terraform-exec, and the only place that sends signals.
//
// Each run returns its facts as a Result, and an Engine keeps no history.
//
// An engine's stdout reaches the log only for commands meant for people. Its
// stderr is held back, so that a failure is shown once, beside its diagnosis.
package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-exec/tfexec"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

// Setup says which engine runs, and how.
type Setup struct {
	Release toolchain.Engine
	// Env is the whole environment.
	Env environ.Environ
	// TempDir is the step's private directory, outside the inputs.
	TempDir string
	// LockTimeout is nil if the pipeline does not set it.
	LockTimeout *time.Duration
	// EarlyVarFiles are passed to the commands that evaluate variables without planning.
	EarlyVarFiles []string
	Log           *buildlog.Log
}

// Engine runs one executable in one directory, one command at a time.
type Engine struct {
	Setup
	Features toolchain.Features

	dir string
	tf  *tfexec.Terraform
}

// New returns an engine that works in dir.
func New(setup Setup, dir string) (*Engine, error) {
	tf, err := tfexec.NewTerraform(dir, setup.Release.Path)
	if err != nil {
		return nil, err
	}
	return (&Engine{dir: dir, tf: tf}).With(setup), nil
}

// With returns an engine for another setup of the same executable. The two
// share terraform-exec's memory of the version, which spares a run of `version`.
func (e *Engine) With(setup Setup) *Engine {
	return &Engine{Setup: setup, Features: setup.Release.Features(), dir: e.dir, tf: e.tf}
}

// WithEnv is With for a change of the environment alone.
func (e *Engine) WithEnv(env environ.Environ) *Engine {
	setup := e.Setup
	setup.Env = env
	return e.With(setup)
}

// Version asks the executable for its version, unless it has already answered.
func (e *Engine) Version(ctx context.Context) (found *version.Version, err error) {
	c := e.command("version", nil)
	// Collecting garbage is a third of an engine's start-up, and this command needs little memory.
	c.env = c.env.Set("GOGC", "off")
	result := e.run(ctx, c, func(ctx context.Context) (err error) {
		found, _, err = e.tf.Version(ctx, false)
		return err
	})
	return found, result.Err
}

// DataDir returns the directory that init fills.
func (e *Engine) DataDir() string { return e.Env.DataDir(e.dir) }

// BackendFile returns the file of a data directory in which init keeps the backend's settings, credentials included.
func BackendFile(dataDir string) string { return filepath.Join(dataDir, "terraform.tfstate") }

// SelectionFile returns the file of a data directory that names the selected workspace.
func SelectionFile(dataDir string) string { return filepath.Join(dataDir, "environment") }

func (e *Engine) name() string {
	if e.Release.Kind == "" {
		return fmt.Sprintf("the engine %s", e.Release.Path)
	}
	return e.Release.String()
}
