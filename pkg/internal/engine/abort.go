package engine

import (
	"context"
	"errors"
	"syscall"
	"time"

	"terraform-resource/pkg/internal/buildlog"
)

// Concourse kills a step 10 s after it asks it to stop. These times count from that request.
const (
	// Guardian signals every process itself. An interrupt of ours on top would
	// count as the second, so we first give the engine time to report one.
	firstInterrupt = 500 * time.Millisecond
	// The commands that move states about ignore interrupts, and can all be repeated.
	killStateCommand = 4 * time.Second
	// What finishes after the first interrupt is sure to be saved only if the run
	// ends by itself, which it does once the providers that it waits for are gone.
	killChildren = 6200 * time.Millisecond
	// A second interrupt makes the engine unlock and quit without saving again.
	secondInterrupt = 7 * time.Second
	// An engine that was still planning may have started providers anew.
	killChildrenAgain = 7600 * time.Millisecond
	killEngine        = 8400 * time.Millisecond
)

// How long the saving of a state may go on after an abort.
const (
	// FullGrace leaves just enough time to say what became of it.
	FullGrace = 9500 * time.Millisecond
	// GraceBeforePrinting also leaves time to print a state that is only in memory.
	GraceBeforePrinting = 6 * time.Second
)

// ErrOutOfTime is why a context from Grace ends.
var ErrOutOfTime = errors.New("out of time after the abort")

// Grace returns a context for work that must go on after ctx is aborted, and ends this much later.
func Grace(ctx context.Context, length time.Duration) (context.Context, context.CancelFunc) {
	grace, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(length, func() { cancel(ErrOutOfTime) }) })
	return grace, func() { stop(); cancel(nil) }
}

// interruptSignal is SIGINT where that is known to work. Engines before 1.1
// run inside a wrapper process that ignores it and forwards only SIGTERM.
func (e *Engine) interruptSignal() syscall.Signal {
	if e.Features.HearsSIGINT {
		return syscall.SIGINT
	}
	return syscall.SIGTERM
}

// supervisor stops one run when its step is aborted.
type supervisor struct {
	processes processes
	output    *output
	signal    syscall.Signal
	// ignoresInterrupts is set for a command that only moves state about.
	ignoresInterrupts bool
	// fallback interrupts a process that we cannot find in /proc, or keeps it from starting.
	fallback func()
	log      *buildlog.Log
}

// watch returns a function to call when the run has ended. It reports whether the run was signalled.
func (s supervisor) watch(ctx context.Context) (stop func() bool) {
	ended, result := make(chan struct{}), make(chan bool)
	go func() {
		select {
		case <-ended:
			result <- false
		case <-ctx.Done():
			result <- s.escalate(context.Cause(ctx), ended)
		}
	}()
	return func() bool {
		close(ended)
		return <-result
	}
}

func (s supervisor) escalate(cause error, ended <-chan struct{}) (signalled bool) {
	interrupt := func() {
		if !s.processes.signalEngine(s.signal) {
			s.fallback()
		}
	}
	kill := func() {
		s.processes.killAll()
		s.fallback()
	}
	if errors.Is(cause, ErrOutOfTime) {
		kill()
		return true
	}

	start := time.Now()
	for _, step := range []struct {
		at time.Duration
		do func()
	}{
		{firstInterrupt, func() {
			if !s.output.interrupted.Load() {
				interrupt()
			}
		}},
		{killStateCommand, func() {
			if s.ignoresInterrupts {
				kill()
			}
		}},
		{killChildren, func() {
			// After Guardian's second signal it has saved and is only waiting to
			// exit. A provider's death would start another write, which the exit cuts short.
			if s.output.gaveUp.Load() {
				kill()
				return
			}
			s.log.Printf("The engine is still waiting; stopping its providers, so that it saves state now.")
			s.processes.killChildren()
		}},
		{secondInterrupt, func() {
			s.log.Printf("The engine is still running; interrupting it again.")
			interrupt()
		}},
		{killChildrenAgain, s.processes.killChildren},
		{killEngine, kill},
	} {
		select {
		case <-ended:
			return signalled
		case <-time.After(step.at - time.Since(start)):
			step.do()
			signalled = true
		}
	}
	return true
}
