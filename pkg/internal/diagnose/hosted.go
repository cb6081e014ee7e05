package diagnose

import (
	"errors"
	"strings"
)

// NoWorkspaceYet reports whether init failed because the backend lists no workspace at all.
func NoWorkspaceYet(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Command == "init" && strings.Contains(failure.flat(), "No existing workspaces")
}
