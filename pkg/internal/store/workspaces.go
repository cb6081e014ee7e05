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
	adopted, err := w.Create(ctx, found.Name)
	if !adopted {
		return found, err
	}
	return found.Reopen(ctx)
}

func (w workspaces) target(name string) (backend.Target, error) {
	return w.Target(name, w.Disk.TempDir)
}

func (w workspaces) SavePlan(ctx context.Context, name string, _ saved.Source, encode func(io.Writer) error) error {
	file := w.Disk.Path("saved-plan.tfstate")
	if err := files.Write(file, files.Private, encode); err != nil {
		return err
	}
	return w.Backend.SavePlan(ctx, name, file)
}
