// Package backend keeps workspaces, states and saved plans in one of the
// engine's backends. It reads directly where it can, and writes only through
// the engine, in a scratch directory that holds nothing of the user's module.
package backend

import (
	"context"
	"iter"
	"sync/atomic"

	"terraform-resource/pkg/internal/direct"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/toolchain"
)

// Surroundings is what every backend of one step shares. A put fills in the
// fields about its module before it first reads a state.
type Surroundings struct {
	engine.Setup
	// Direct is direct_read.
	Direct bool
	// KeepInit lets an initialised directory outlive the step, for the next check.
	KeepInit bool
	// Engines yields the engines that may be used, best first. Only the first is used for writing.
	Engines func(context.Context) iter.Seq2[toolchain.Engine, error]
	// InstalledOpenTofu finds an OpenTofu without downloading one.
	InstalledOpenTofu func() (toolchain.Engine, bool)

	// BuildDir and ModuleDir are empty without a module. Relative paths start at ModuleDir.
	BuildDir, ModuleDir string
	// Encryption is the module's OpenTofu encryption settings, and EarlyVarFiles their variables.
	Encryption    []byte
	EarlyVarFiles []string

	saidWhy atomic.Bool
	// spareDir stands in for TempDir once the disk is full.
	spareDir string
}

// Backend is a Store on a backend. It is not safe for concurrent use.
type Backend struct {
	Definition
	*Surroundings

	direct    *direct.Reader
	directOff bool

	scratch *scratch
	// initialised is the file left by an init of this backend in the user's directory.
	initialised string
	// known says which workspaces exist, as far as this step has seen.
	known  map[string]bool
	listed bool
	// lastSlot is what the workspace for the plan held when this step last looked.
	lastSlot slot
	// founding is the workspace that init may create, where a cloud block finds none.
	founding string
	// aliases are other ways to a workspace.
	aliases map[string]*Backend
	// stranded are the times at which a run of this step may have left a lock.
	stranded []engine.Window
}

// New touches nothing.
func New(d Definition, s *Surroundings) *Backend {
	return &Backend{Definition: d, Surroundings: s, known: map[string]bool{}, aliases: map[string]*Backend{}}
}

// Close ends connections. Files go with the step's temporary directory.
func (b *Backend) Close() {
	if b.direct != nil {
		b.direct.Close()
	}
}

// Target tells init in the user's directory where the state is.
type Target struct {
	// Type and Block name the backend in HCL; File holds its settings, if it has any.
	Type, Block, File string
	Workspace         string
	// StateFile is the local copy of a state that is not kept by a backend.
	StateFile string
}

// Target returns the target of an environment. user is the engine that will
// run init with it; the scratch directory borrows that result if it comes later.
func (b *Backend) Target(_ context.Context, env string, user *engine.Engine) (Target, error) {
	file, err := b.writeSettings(b.TempDir)
	b.initialised = user.BackendState()
	return Target{Type: b.Type, Block: b.block(), File: file, Workspace: b.workspace(env)}, err
}

// alias returns a backend and a workspace that reach the same state without locking it on the way in.
func (b *Backend) alias(workspace string) (*Backend, string) {
	d, ok := b.asDefault(workspace)
	// A flag can set the workspace prefix of s3. It cannot beat a path in backend_config, which comes last.
	if !ok || b.Type == "s3" && len(engine.BackendFlags(b.Env)) > 0 {
		return b, workspace
	}
	return b.through(d, workspace), Default
}

// forReading returns a backend and a workspace that reach the same state
// without creating it or, outside a put, locking it.
func (b *Backend) forReading(workspace string) (*Backend, string) {
	if d, name, ok := b.byPrefix(b.Env); ok {
		reader := b.through(d, workspace)
		if !reader.known[name] { // init in the module may have created it since
			reader.Forget()
		}
		return reader, name
	}
	if b.Type == "consul" && b.ModuleDir == "" {
		return b.alias(workspace)
	}
	return b, workspace
}

// through returns the one backend of d, which is another way to a workspace.
func (b *Backend) through(d Definition, workspace string) *Backend {
	if b.aliases[workspace] == nil {
		b.aliases[workspace] = New(d, b.Surroundings)
	}
	return b.aliases[workspace]
}
