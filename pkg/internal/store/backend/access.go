package backend

import (
	"context"
	"errors"
	"iter"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

// Access is what a step has to reach a backend with.
type Access struct {
	// Env is the environment that an engine would see.
	Env  environ.Environ
	Disk *Disk
	Log  *buildlog.Log
	// Labels are for messages only.
	Labels diagnose.Labels

	// Direct is direct_read. NoteEngineRead is told each reason for reading through the engine instead.
	Direct         bool
	NoteEngineRead func(reason error)
	// Engines yields the engines that may be used, best first. Only the first is used for writing.
	Engines func(context.Context) iter.Seq2[engine.Setup, error]
	// InstalledOpenTofu finds an OpenTofu without downloading one.
	InstalledOpenTofu func() (toolchain.Engine, bool)
	// KeepInit lets the result of init outlive the step, for the next check.
	KeepInit bool

	// BuildDir and ModuleDir are empty without a module. Relative paths start at ModuleDir.
	BuildDir, ModuleDir string
	// Encryption is the module's OpenTofu encryption settings, as HCL.
	Encryption []byte
	// Passphrase is plan_encryption_key. With it, a state that can be kept nowhere else is printed.
	Passphrase string
}

// Encrypted reports whether OpenTofu's encryption is configured.
func (a Access) Encrypted() bool { return a.Encryption != nil || a.Env.Get("TF_ENCRYPTION") != "" }

func (a Access) firstEngine(ctx context.Context) (engine.Setup, error) {
	for setup, err := range a.Engines(ctx) {
		return setup, err
	}
	return engine.Setup{}, errors.New("no engine is available")
}
