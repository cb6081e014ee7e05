// Package engine runs Terraform or OpenTofu. It is the only importer of
// terraform-exec, and the only place that sends signals.
//
// An engine's stdout reaches the log only for commands meant for people. Its
// stderr is held back, so that a failure is shown once, beside its diagnosis.
package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-exec/tfexec"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
)

// DefaultLockTimeout is how long a command waits for the state lock unless told otherwise.
const DefaultLockTimeout = 5 * time.Minute

// Setup is what all runs of one step share.
type Setup struct {
	// Env is the whole environment. It is read at each run.
	Env map[string]string
	// TempDir is private, and lies outside the inputs.
	TempDir string
	// LockTimeout is nil if the pipeline does not set it.
	LockTimeout *time.Duration
	Log         *buildlog.Log
}

// Engine runs one executable in one directory, one command at a time.
type Engine struct {
	Setup
	// Release says which engine this is. Its Version is nil until something needs it.
	Release toolchain.Engine
	// EarlyVarFiles are passed to the commands that evaluate variables without planning.
	EarlyVarFiles []string
	// EphemeralVariables are the root variables that a plan file does not hold.
	EphemeralVariables []string

	dir      string
	tf       *tfexec.Terraform
	stranded []Window
	began    bool
	asked    bool
	// dump is the state that a run printed, because it could write it nowhere.
	dump []byte
}

// New returns an engine that works in dir.
func New(release toolchain.Engine, dir string, setup Setup) (*Engine, error) {
	tf, err := tfexec.NewTerraform(dir, release.Path)
	if err != nil {
		return nil, err
	}
	return &Engine{Setup: setup, Release: release, dir: dir, tf: tf}, nil
}

// noCollector is for a command that loads no state. Collecting garbage is a third of an engine's start-up.
var noCollector = map[string]string{"GOGC": "off"}

// Version runs `version` once; terraform-exec reuses the answer for its own checks.
func (e *Engine) Version(ctx context.Context) (*version.Version, error) {
	if e.asked {
		return e.Release.Version, nil
	}
	var found *version.Version
	_, err := e.run(ctx, command{name: "version", env: noCollector}, func(ctx context.Context) (err error) {
		found, _, err = e.tf.Version(ctx, false)
		return err
	})
	if err == nil {
		e.Release.Version, e.asked = found, true
	}
	return found, err
}

// Began reports whether any run has started to change a resource.
func (e *Engine) Began() bool { return e.began }

// OpenTofu reports whether the engine is OpenTofu.
func (e *Engine) OpenTofu() bool { return e.Release.Kind == toolchain.OpenTofu }

// Registry returns the host of providers whose address names none.
func Registry(kind toolchain.Kind) string {
	if kind == toolchain.OpenTofu {
		return state.OpenTofuRegistry
	}
	return state.TerraformRegistry
}

// AtLeast reports whether the version is known to be minimum or later.
func (e *Engine) AtLeast(minimum string) bool {
	return e.Release.Version != nil && e.Release.Version.Core().GreaterThanOrEqual(version.Must(version.NewVersion(minimum)))
}

// DataDir returns the directory that init fills.
func (e *Engine) DataDir() string {
	dir := e.Env["TF_DATA_DIR"]
	if dir == "" {
		dir = ".terraform"
	}
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(e.dir, dir)
}

func (e *Engine) name() string {
	if e.Release.Kind == "" {
		return fmt.Sprintf("the engine %s", e.Release.Path)
	}
	return strings.TrimSpace(e.Release.String())
}
