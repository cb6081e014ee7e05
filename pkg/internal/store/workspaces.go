package store

import (
	"context"
	"io"
	"time"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store/backend"
)

// workspaces is the Store of a backend, where each environment is a workspace.
type workspaces struct{ *backend.Backend }

func (w workspaces) Using(access backend.Access) Store { return workspaces{w.Backend.Using(access)} }

func (workspaces) Keys() string { return "`backend_config`" }

func (workspaces) LastModified(time.Time) string { return "" }

func (workspaces) FedBack(context.Context, string) (*state.Snapshot, error) { return nil, nil }

func (w workspaces) Newest(ctx context.Context, name string) (string, *state.Snapshot, error) {
	return newest(w, name, func() (*state.Snapshot, error) { return w.Read(ctx, name, state.Head) })
}

// newest follows one environment. A backend does not say which was written last, so without a name there is none.
func newest(r Reader, name string, read func() (*state.Snapshot, error)) (string, *state.Snapshot, error) {
	if name == "" {
		return "", nil, nil
	}
	if err := r.Accepts(name); err != nil {
		return "", nil, err
	}
	head, err := read()
	return name, head, err
}

func (w workspaces) Open(ctx context.Context, name string) (Environment, error) {
	return w.environment(name).Reopen(ctx)
}

func (w workspaces) environment(name string) Environment {
	return Environment{Name: name, AlwaysExists: name == backend.Default, home: w, access: w.Access}
}

func (w workspaces) makeWritable(ctx context.Context, found Environment) (Environment, error) {
	if found.Before != nil {
		return found, nil
	}
	w.warnOfPopulatedDefault(ctx, found.Name)
	adopted, err := w.Create(ctx, found.Name)
	if !adopted {
		return found, err
	}
	return found.Reopen(ctx)
}

// warnOfPopulatedDefault is for a repository that has used no workspaces, where a name builds a second copy of everything.
func (w workspaces) warnOfPopulatedDefault(ctx context.Context, name string) {
	if name == backend.Default || !w.HasWorkspaces() || w.Hosted() || w.Accepts(backend.Default) != nil {
		return
	}
	// Credentials may be limited to one workspace, so a failure to read is no fault of this put.
	if beside, err := w.Read(ctx, backend.Default, state.Whole); err == nil && !beside.Empty() {
		w.Log.Warnf("%q is a new, empty workspace, though the workspace `default` beside it holds a state: %s.\n"+
			"If that state is the one that you mean, stop this build and set `workspace: default`.", name, w.Address(backend.Default))
	}
}

func (w workspaces) target(name string) (backend.Target, error) {
	return w.Target(name, w.Disk.TempDir)
}

func (w workspaces) Unlock(ctx context.Context, name, id string) (bool, error) {
	if err := w.Accepts(name); err != nil {
		return false, err
	}
	return w.Backend.Unlock(ctx, name, id)
}

func (workspaces) PlanID(environment, name string) saved.ID {
	return saved.ID{Environment: environment, Name: name}
}

func (w workspaces) SavePlan(ctx context.Context, id saved.ID, _ saved.Source, encode func(io.Writer) error) error {
	file := w.Disk.Path("saved-plan.tfstate")
	if err := files.Write(file, files.Private, encode); err != nil {
		return err
	}
	return w.Backend.SavePlan(ctx, id, file)
}
