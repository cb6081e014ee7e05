package testenv

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// RunError is a failed run of an engine.
type RunError struct {
	Command string
	Err     error
	stderr  string
}

func (e *RunError) Error() string { return fmt.Sprintf("%s: %v\n%s", e.Command, e.Err, e.stderr) }

// Stderr returns what the engine printed there.
func (e *RunError) Stderr() string { return e.stderr }

// Try runs the bare engine in dir and returns its stdout. env is its whole
// environment, which starts from Offline. A failure is a *RunError.
func (e Engine) Try(ctx context.Context, t T, dir string, env []string, args ...string) (string, error) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, e.Path(t), args...)
	cmd.Dir, cmd.Env = dir, env
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), &RunError{Command: e.String() + " " + strings.Join(args, " "), Err: err, stderr: stderr.String()}
	}
	return stdout.String(), nil
}

// Run is Try for a command that must succeed.
func (e Engine) Run(t T, dir string, env []string, args ...string) string {
	t.Helper()
	stdout, err := e.Try(context.Background(), t, dir, env, args...)
	must(t, err)
	return stdout
}
