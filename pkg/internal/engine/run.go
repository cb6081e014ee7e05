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
)

// command describes one run.
type command struct {
	// name is the subcommand, for messages.
	name string
	// visible commands are meant for people: their stdout goes to the log.
	visible bool
	// capture, if set, also receives a visible command's stdout.
	capture io.Writer
	// args come before the flags that terraform-exec passes, through TF_CLI_ARGS_<name>.
	args []string
	// env overrides the environment; an empty value unsets.
	env map[string]string
	// trace, if set, is the file that receives the engine's debug log.
	trace string
}

// exitStatus restores a status that terraform-exec swallowed.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// run runs a command through terraform-exec.
func (e *Engine) run(ctx context.Context, c command, call func(context.Context) error) (*output, error) {
	return e.supervised(ctx, c, func(ctx context.Context, env map[string]string, stdout, stderr io.Writer) error {
		// SetEnv refuses TF_VAR_* and TF_CLI_ARGS*, but keeps the map that it is
		// given. Filling the map afterwards spares us changing our own environment.
		kept := map[string]string{}
		if err := e.tf.SetEnv(kept); err != nil {
			return err
		}
		maps.Copy(kept, env)
		if err := e.setLogging(c, env); err != nil {
			return err
		}
		e.tf.SetStdout(stdout)
		e.tf.SetStderr(stderr)
		return call(ctx)
	})
}

// setLogging puts back the TF_LOG* variables, which terraform-exec blanks.
func (e *Engine) setLogging(c command, env map[string]string) error {
	if c.trace != "" || !c.visible || !debugging(env) {
		return e.tf.SetLogPath(c.trace)
	}
	if e.AtLeast("0.15") { // terraform-exec refuses levels before that, and asks for TRACE
		if err := errors.Join(e.tf.SetLog(env["TF_LOG"]), e.tf.SetLogCore(env["TF_LOG_CORE"]), e.tf.SetLogProvider(env["TF_LOG_PROVIDER"])); err != nil {
			return err
		}
	}
	if path := env["TF_LOG_PATH"]; path != "" {
		return e.tf.SetLogPath(path)
	}
	return e.tf.SetLogPath("/dev/stderr")
}

func debugging(env map[string]string) bool {
	return env["TF_LOG"]+env["TF_LOG_CORE"]+env["TF_LOG_PROVIDER"] != ""
}

// rawCommand is one that terraform-exec lacks, or whose output it would hold in memory.
type rawCommand struct {
	command
	dir    string
	argv   []string
	stdin  string
	stdout io.Writer
}

func (e *Engine) raw(ctx context.Context, c rawCommand) error {
	_, err := e.supervised(ctx, c.command, func(ctx context.Context, env map[string]string, stdout, stderr io.Writer) error {
		cmd := exec.CommandContext(ctx, e.Release.Path, c.argv...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = e.dir, stdout, stderr
		if c.dir != "" {
			cmd.Dir = c.dir
		}
		if c.stdout != nil {
			cmd.Stdout = c.stdout
		}
		if c.stdin != "" {
			cmd.Stdin = strings.NewReader(c.stdin)
		}
		for name, value := range env {
			if !strings.HasPrefix(name, "TF_LOG") || c.visible || c.env[name] != "" {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
		}
		cmd.SysProcAttr = childAttributes()
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return cmd.Run()
	})
	return err
}

// starter runs a process to its end.
type starter func(ctx context.Context, env map[string]string, stdout, stderr io.Writer) error

// supervised runs start under the abort protocol, and turns its end into a *diagnose.Failure.
func (e *Engine) supervised(ctx context.Context, c command, start starter) (*output, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	window := e.openWindow()
	family := window.step.run(window.From)
	env := e.environment(c)
	env[familyVariable] = string(family)
	out := e.newOutput(c, debugging(env))

	// The process outlives ctx: the supervisor decides when and how it is stopped.
	processCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stdout, stderr := newSieve(out.stdout()), newSieve(out.stderr())
	stdout.stateless = e.AtLeast("0.15")
	stop := supervisor{
		family: family, output: out, signal: e.interruptSignal(), deaf: !c.visible, gaveUp: &stderr.gaveUp, fallback: cancel, log: e.Log,
	}.watch(ctx)
	err := start(processCtx, env, stdout, stderr)
	window.To = time.Now()
	signalled := stop()
	stdout.close()
	stderr.close()
	out.dump, out.dumpLabelled = cmp.Or(stdout.dump.String(), stderr.dump.String()), stdout.dumpLabelled
	out.close()
	e.began = e.began || out.began

	failure := &diagnose.Failure{
		Engine: e.name(), Command: c.name, Output: out.errors(), Began: out.began, Created: stdout.created, Unfinished: out.unfinished,
		// Guardian's signal can end a run before it has a handler, and before we send ours.
		Interrupted: signalled || out.interrupted.Load() || err != nil && ctx.Err() != nil,
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		failure.Status = exit.ExitCode()
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			failure.Signal = status.Signal()
		}
	} else if status, ok := errors.AsType[exitStatus](err); ok {
		failure.Status = int(status)
	} else if err != nil && processCtx.Err() == nil { // once cancelled, terraform-exec's Error method can panic
		return out, fmt.Errorf("cannot run %s %s: %w", e.name(), c.name, err)
	}
	if stdout.unlockFailed {
		e.stranded = append(e.stranded, window)
	}
	if err == nil && failure.Output == "" && !failure.Interrupted {
		return out, nil
	}

	// After a second interrupt the engine quits even while it holds the lock.
	if failure.MayHoldLock() || stderr.gaveUp.Load() {
		e.stranded = append(e.stranded, window)
	}
	if failure.Interrupted || failure.Kind().Died() {
		family.kill(everyone)
	}
	// Terraform 0.13 can exit 0 from an apply that a signal cut short.
	if err != nil || failure.Interrupted && c.visible {
		return out, failure
	}
	if c.visible {
		e.Log.Printf("%s", failure.Output)
	}
	return out, nil
}
