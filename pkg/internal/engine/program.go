package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/environ"
)

// lastOutput is how long the children of a program that has ended may go on writing.
const lastOutput = time.Second

// Program is a program of the user's, which is no engine.
type Program struct {
	Argv []string
	Dir  string
	// Env is the whole environment.
	Env   environ.Environ
	Stdin *os.File
	// Output receives both stdout and stderr.
	Output io.Writer
	// TempDir is the step's private directory, which identifies its processes.
	TempDir string
}

// Run runs the program to its end, and leaves none of its children running.
// It has no state of ours to save, so an abort kills it at once.
func (p Program) Run(ctx context.Context) error {
	path, err := p.find()
	if err != nil {
		return err
	}
	processes := processesOfStep(p.TempDir).ofRun(time.Now())
	cmd := exec.CommandContext(ctx, path, p.Argv[1:]...)
	cmd.Dir, cmd.Stdin = p.Dir, p.Stdin
	cmd.Stdout, cmd.Stderr = p.Output, p.Output
	// It takes no lock on the state, so another put must not take it for a rival.
	cmd.Env = p.Env.Without(stateVariable).Set(markVariable, string(processes)).List()
	cmd.SysProcAttr = childAttributes()
	cmd.WaitDelay = lastOutput
	// The mark finds a child that has left the process group, and the group an orphan that has cleared its environment.
	cmd.Cancel = func() error {
		processes.killAll()
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = cmd.Wait()
	_ = cmd.Cancel() // it fails if nothing is left
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil // the program succeeded, and a child held its output open
	}
	return err
}

// find searches the program's own PATH. Package exec would search ours, which lacks what the pipeline's `env` adds.
func (p Program) find() (string, error) {
	name := p.Argv[0]
	if strings.Contains(name, "/") {
		return fspath.Resolve(p.Dir, name), nil
	}
	for _, dir := range filepath.SplitList(p.Env.Get("PATH")) {
		if path, err := exec.LookPath(fspath.Resolve(p.Dir, filepath.Join(dir, name))); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
