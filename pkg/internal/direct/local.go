package direct

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

type localSource struct{ defaultFile, workspaceDir string }

func openLocal(s *settings) (source, error) {
	for _, key := range []string{"path", "workspace_dir"} {
		if s.has(key) {
			s.required(key)
		}
	}
	return localSource{
		defaultFile:  s.path(cmp.Or(s.text("path"), "terraform.tfstate")),
		workspaceDir: s.path(cmp.Or(s.text("workspace_dir"), "terraform.tfstate.d")),
	}, nil
}

func (l localSource) read(_ context.Context, workspace string, _ int64) (io.ReadCloser, error) {
	name := l.defaultFile
	if workspace != defaultWorkspace {
		name = filepath.Join(l.workspaceDir, workspace, "terraform.tfstate")
	}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// A named workspace is its directory, which `workspace new` leaves empty.
		if _, err := os.Stat(filepath.Dir(name)); err == nil && workspace != defaultWorkspace {
			return io.NopCloser(io.MultiReader()), nil
		}
		return nil, ErrAbsent
	case err != nil:
		return nil, errors.New("the state file cannot be reached")
	case !info.Mode().IsRegular():
		return nil, errors.New("the state is not a regular file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.New("the state file cannot be opened")
	}
	return file, nil
}

func (localSource) close() {}
