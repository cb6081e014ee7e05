package engine

import (
	"context"
	"errors"
	"sync/atomic"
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
	killDeaf = 4 * time.Second
	// What finishes after the first interrupt is sure to be saved only if the run
	// ends by itself, which it does once the providers that it waits for are gone.
	killChildren = 6200 * time.Millisecond
	// A second interrupt makes the engine unlock and quit without saving again.
	secondInterrupt = 7 * time.Second
	// An engine that was still planning may have started providers anew.
	killChildrenAgain = 7600 * time.Millisecond
	killEngine        = 8400 * time.Millisecond
	// What is left is for uploading state, unlocking and saying so.
	graceEnds = 9500 * time.Millisecond
)

// ErrOutOfTime is why a context from Grace ends.
var ErrOutOfTime = errors.New("out of time after the abort")

// Grace returns a context for work that must go on after ctx is aborted. It
// ends shortly before Concourse kills the step.
func Grace(ctx context.Context) (context.Context, context.CancelFunc) {
	grace, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(graceEnds, func() { cancel(ErrOutOfTime) }) })
	return grace, func() { stop(); cancel(nil) }
}

// interruptSignal is SIGINT where that is known to work. Engines before 1.1
// run inside a wrapper process that ignores it and forwards only SIGTERM.
func (e *Engine) interruptSignal() syscall.Signal {
	if e.AtLeast("1.1") {
		return syscall.SIGINT
	}
	return syscall.SIGTERM
}

// supervisor stops one run when its step is aborted.
type supervisor struct {
	family family
	output *output
	signal syscall.Signal
	// deaf is set for a command that changes no resource and does not listen for interrupts.
	deaf bool
	// gaveUp is set once the engine has reported a second interrupt.
	gaveUp *atomic.Bool
	// fallback interrupts a process that family cannot find, or keeps it from starting.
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
		if !s.family.signalEngine(s.signal) {
			s.fallback()
		}
	}
	kill := func() {
		s.family.kill(everyone)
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
		{killDeaf, func() {
			if s.deaf {
				kill()
			}
		}},
		{killChildren, func() {
			// After Guardian's second signal it has saved and is only waiting to
			// exit. A provider's death would start another write, which the exit cuts short.
			if s.gaveUp.Load() {
				kill()
				return
			}
			s.log.Printf("The engine is still waiting; stopping its providers, so that it saves state now.")
			s.family.kill(childrenOnly)
		}},
		{secondInterrupt, func() {
			s.log.Printf("The engine is still running; interrupting it again.")
			interrupt()
		}},
		{killChildrenAgain, func() { s.family.kill(childrenOnly) }},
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
