package direct

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
)

type localSource struct{ defaultFile, workspaceDir string }

func openLocal(s *settings) source {
	for _, command := range []string{"plan", "apply", "destroy", "import"} {
		s.refuseFlags(command, "state", "state-out")
	}
	return localSource{
		defaultFile:  s.resolve(s.textOr("path", "terraform.tfstate")),
		workspaceDir: s.resolve(s.textOr("workspace_dir", "terraform.tfstate.d")),
	}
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
			return http.NoBody, nil
		}
		return nil, ErrAbsent
	case err != nil:
		return nil, reason("the state file cannot be reached")
	case !info.Mode().IsRegular():
		return nil, reason("the state is not a regular file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, reason("the state file cannot be opened")
	}
	return file, nil
}
