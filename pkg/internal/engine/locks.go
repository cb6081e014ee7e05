package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
)

// longestAttempt bounds the engine's own waiting, whose pauses double and which
// never says who holds the lock.
const longestAttempt = 8 * time.Second

// patiently repeats a command for as long as it only fails to get the lock,
// which is before it changes anything. attempt is told how long it may wait itself.
func (e *Engine) patiently(ctx context.Context, timeout time.Duration, attempt func(wait string) error) error {
	deadline := time.Now().Add(timeout)
	announced, suspect, wait := "", "", time.Duration(0)
	window := e.openWindow()
	for {
		err := attempt(wait.String())
		failure, ok := errors.AsType[*diagnose.Failure](err)
		if !ok || failure.Kind() != diagnose.LockHeld || failure.Began {
			return err
		}
		// An engine that misses the answer to its request takes its own lock for
		// a rival's. It is ours for sure if it outlasts every run that could be that rival.
		lock := failure.Lock()
		window.To = time.Now()
		own := window.Owns(lock)
		if own && (suspect == lock.ID || ctx.Err() != nil) {
			e.stranded = append(e.stranded, window)
			return &diagnose.Problem{
				Summary: "the backend granted the state lock, but its answer was lost",
				Advice:  "Check the backend, then run the put again.",
				Err:     err,
			}
		}
		if own {
			suspect, wait = lock.ID, 0
			continue
		}
		if failure.Interrupted || !time.Now().Before(deadline) {
			return err
		}
		if holder := lock.Holder(); holder != announced {
			announced = holder
			e.Log.Printf("The state is locked by %s. Waiting up to %s.", holder, buildlog.Duration(time.Until(deadline)))
		}
		// The jitter keeps puts that started together from meeting again.
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(time.Until(deadline), 200*time.Millisecond+rand.N(500*time.Millisecond))):
		}
		wait = max(0, min(time.Until(deadline), longestAttempt)).Round(time.Millisecond)
	}
}

func (e *Engine) lockTimeout() time.Duration { return e.tune("apply", Operation{}).lockTimeout }

// Window is the time during which a run may have left a lock behind.
type Window struct {
	From, To time.Time
	// Silent marks a run that gave no sign of trouble, but would not have either.
	Silent bool

	step  family
	state string
}

func (e *Engine) openWindow() Window {
	return Window{From: time.Now(), step: e.family(), state: e.Env[stateVariable]}
}

// Stranded returns the windows of such runs since it was last asked.
func (e *Engine) Stranded() []Window {
	windows := e.stranded
	e.stranded = nil
	return windows
}

// Owns reports whether the run of this window took lock. Each Concourse
// container has a host name of its own, which the engine records in the lock.
// Where puts do share a host, a lock that a running one may hold is not ours.
func (w Window) Owns(lock diagnose.Lock) bool {
	host, err := os.Hostname()
	return err == nil && lock.ID != "" && strings.HasSuffix(lock.Who, "@"+host) &&
		!lock.Created.Before(w.From) && !lock.Created.After(w.To) && !w.step.hasRival(w.state, lock.Created)
}
