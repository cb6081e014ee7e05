// Package backend keeps workspaces, states and saved plans in one of the
// engine's backends. It reads directly where it can, and writes only through
// the engine, in a scratch directory that holds nothing of the user's module.
package backend

import (
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/direct"
	"terraform-resource/pkg/internal/engine"
)

// Backend is one step's connection to a backend. It remembers what it has
// learnt, because each question can cost an engine run. It is not safe for concurrent use.
type Backend struct {
	Definition
	Access

	// direct is nil until the first read, and stays so if directDeclined is set.
	direct         *direct.Reader
	directDeclined bool
	// besideEngine is nil until inspector needs it.
	besideEngine *direct.Reader

	scratch *scratch
	// moduleInit is the file that init left in the user's directory. A scratch directory copies it, and so needs no init.
	moduleInit string
	// exists says which workspaces exist, as far as this step has seen. listed is set once it holds them all.
	exists map[string]bool
	listed bool
	// created is the workspace that this step has created for its environment, if any.
	created string
	// lastSlot is what this step saw when it last looked into the workspace for a plan.
	lastSlot slot
	// aliases are other ways to a workspace.
	aliases map[string]*Backend
	// lockWindows are the times at which a run of this step may have left a lock.
	lockWindows []engine.Window
}

// New touches nothing.
func New(d Definition, a Access) *Backend {
	return &Backend{Definition: d, Access: a, exists: map[string]bool{}, aliases: map[string]*Backend{}}
}

// Using closes b, and returns a backend that goes on with another access and with what b has learnt.
func (b *Backend) Using(a Access) *Backend {
	b.Close()
	next := New(b.Definition, a)
	next.scratch, next.exists, next.listed, next.lastSlot = b.scratch, b.exists, b.listed, b.lastSlot
	return next
}

// Close ends connections. Files go with the step's temporary directory.
func (b *Backend) Close() {
	for _, reader := range []*direct.Reader{b.direct, b.besideEngine} {
		if reader != nil {
			reader.Close()
		}
	}
	b.direct, b.besideEngine = nil, nil
}

// record notes where a run may have left a lock, and returns how it ended.
func (b *Backend) record(run engine.Result) error {
	b.lockWindows = append(b.lockWindows, run.LockWindows...)
	return run.Err
}

// Target tells init in the user's directory where the state is.
type Target struct {
	// Type and Block name the backend in HCL; ConfigFile holds its settings, if it has any.
	Type, Block, ConfigFile string
	Workspace               string
	// StateFile is the local copy of a state that is not kept by a backend.
	StateFile string
}

// Target returns the target of an environment, with its settings written to a file in dir.
func (d Definition) Target(name, dir string) (Target, error) {
	file, err := d.writeSettings(dir)
	return Target{Type: d.Type, Block: d.block(), ConfigFile: file, Workspace: d.Workspace(name)}, err
}

// alias returns a backend and a workspace that reach the same state without locking it on the way in.
func (b *Backend) alias(workspace string) (*Backend, string) {
	asDefault := b.traits().asDefault
	if asDefault == nil || workspace == Default {
		return b, workspace
	}
	d, possible := asDefault(b.Definition, workspace, b.Env)
	if !possible {
		return b, workspace
	}
	return b.through(d, workspace), Default
}

// forReading returns a backend and a workspace that reach the same state
// without creating it or, outside a put, locking it.
func (b *Backend) forReading(workspace string) (*Backend, string) {
	if d, name, possible := b.byPrefix(b.Env); possible {
		reader := b.through(d, workspace)
		if !reader.exists[name] { // init in the module may have created it since
			reader.Forget()
		}
		return reader, name
	}
	if b.traits().readTakesLock && b.ModuleDir == "" {
		return b.alias(workspace)
	}
	return b, workspace
}

// through returns the one backend of d, which is another way to a workspace.
func (b *Backend) through(d Definition, workspace string) *Backend {
	if b.aliases[workspace] == nil {
		access := b.Access
		access.Labels = diagnose.Labels{Default: b.Labels.Of(workspace)} // an alias knows the workspace as its default one
		b.aliases[workspace] = New(d, access)
	}
	return b.aliases[workspace]
}
