package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
)

// command describes one run.
type command struct {
	// name is the subcommand, for messages.
	name string
	// env is the whole environment.
	env environ.Environ
	// visible commands are meant for people: their stdout goes to the log.
	visible bool
	// capture, if set, also receives a visible command's stdout.
	capture io.Writer
	// writesState is set for a command that leaves errored.tfstate when the backend fails.
	writesState bool
	// trace, if set, is the file that receives the engine's debug log.
	trace string
}

// command returns a run that gets these flags from the environment, and none of the
// user's other TF_CLI_ARGS*. That is the only way to pass a flag that terraform-exec has no option for.
func (e *Engine) command(name string, flags environ.Flags) command {
	return command{name: name, env: e.Env.WithOnlyFlags(name, flags).Without("TF_WORKSPACE")}
}

func (c command) shown() command {
	c.visible = true
	return c
}

// exitStatus restores a status that terraform-exec swallowed.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// run runs a command through terraform-exec.
func (e *Engine) run(ctx context.Context, c command, call func(context.Context) error) Result {
	return e.supervise(ctx, c, func(ctx context.Context, env environ.Environ, stdout, stderr io.Writer) error {
		// SetEnv refuses TF_VAR_* and TF_CLI_ARGS*, but keeps the map that it is
		// given. Filling the map afterwards spares us changing our own environment.
		kept := map[string]string{}
		if err := e.tf.SetEnv(kept); err != nil {
			return err
		}
		maps.Insert(kept, env.All())
		stopLogging, err := e.startLogging(c)
		if err != nil {
			return err
		}
		defer stopLogging()
		e.tf.SetStdout(stdout)
		e.tf.SetStderr(stderr)
		return call(ctx)
	})
}

// rawCommand is one that terraform-exec lacks, or whose output it would hold in memory.
type rawCommand struct {
	command
	dir    string
	argv   []string
	stdin  string
	stdout io.Writer
}

func (e *Engine) runRaw(ctx context.Context, c rawCommand) Result {
	return e.supervise(ctx, c.command, func(ctx context.Context, env environ.Environ, stdout, stderr io.Writer) error {
		cmd := exec.CommandContext(ctx, e.Release.Path, c.argv...)
		cmd.Dir = cmp.Or(c.dir, e.dir)
		cmd.Env = env.WithoutFunc(func(name string) bool { return strings.HasPrefix(name, "TF_LOG") }).List()
		cmd.Stdout, cmd.Stderr = cmp.Or(c.stdout, stdout), stderr
		if c.stdin != "" {
			cmd.Stdin = strings.NewReader(c.stdin)
		}
		cmd.SysProcAttr = childAttributes()
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return cmd.Run()
	})
}

// starter runs a process to its end.
type starter func(ctx context.Context, env environ.Environ, stdout, stderr io.Writer) error

// supervise runs a process under the abort protocol, and gathers the facts of its end.
func (e *Engine) supervise(ctx context.Context, c command, start starter) Result {
	if ctx.Err() != nil {
		return Result{Err: context.Cause(ctx)}
	}
	window := e.openWindow()
	processes := window.step.ofRun(window.From)
	env := c.env.With(map[string]string{markVariable: string(processes), "TF_IN_AUTOMATION": "1"})
	if !env.Has("CHECKPOINT_DISABLE") {
		env = env.Set("CHECKPOINT_DISABLE", "1")
	}
	out := e.newOutput(c)

	// The process outlives ctx: the supervisor decides when and how it is stopped.
	processCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stopWatching := supervisor{
		processes: processes, output: out, signal: e.interruptSignal(), ignoresInterrupts: !c.visible, fallback: cancel, log: e.Log,
	}.watch(ctx)
	err := start(processCtx, env, out, out.stderr)
	window.To = time.Now()
	signalled := stopWatching()
	out.close()

	failure := &diagnose.Failure{
		Engine: e.name(), Command: c.name, Output: out.errorText(), Structured: out.diagnostics,
		Began: out.progress.Began, Unfinished: out.progress.Unfinished,
	}
	// Guardian's signal can end a run before it has a handler, and before we send ours.
	cutShort := err != nil && ctx.Err() != nil
	reportedInterrupt := out.interrupted.Load() && (err != nil || !e.Features.FailsWhenInterrupted)
	failure.Interrupted = signalled || cutShort || reportedInterrupt
	var ran bool
	failure.Status, failure.Signal, ran = endOf(err)
	if !ran && processCtx.Err() == nil { // once cancelled, terraform-exec's Error method can panic
		return Result{Err: fmt.Errorf("cannot run %s %s: %w", e.name(), c.name, err)}
	}

	result := Result{Progress: out.progress, silent: !out.spoke}
	troubled := err != nil || failure.Interrupted || failure.Output != ""
	// After a second interrupt the engine quits even while it holds the lock.
	if out.unlockFailed || out.gaveUp.Load() || troubled && failure.MayHoldLock() {
		result = result.withLockWindow(window)
	}
	if failure.Interrupted || err != nil && failure.Kind().Died() {
		processes.killAll()
	}
	// Terraform 0.13 can exit 0 from an apply that a signal cut short.
	if err == nil && (!failure.Interrupted || !c.visible) {
		if c.visible && failure.Output != "" {
			e.Log.Printf("%s", failure.Output)
		}
		return result
	}
	if c.writesState {
		result.Unsaved = e.findUnsaved(window.From, out.printedState(failure))
	}
	return result.Ending(failure)
}

// endOf returns how a process ended. ran is false if err says that it never started.
func endOf(err error) (status int, signal syscall.Signal, ran bool) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
			signal = wait.Signal()
		}
		return exit.ExitCode(), signal, true
	}
	restored, ok := errors.AsType[exitStatus](err)
	return int(restored), 0, ok || err == nil
}
