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
//
// Every repeat follows a pause and starts within timeout, except for one look
// at a lock that seems to be the command's own.
func (e *Engine) patiently(ctx context.Context, timeout time.Duration, attempt func(wait string) error) error {
	deadline := time.Now().Add(timeout)
	window := e.openWindow()
	var (
		wait      time.Duration
		announced string
		// suspect is the id of the latest lock that seemed to be ours.
		suspect string
	)
	for {
		err := attempt(wait.String())
		failure, ok := errors.AsType[*diagnose.Failure](err)
		if !ok || failure.Kind() != diagnose.LockHeld || failure.Began {
			return err
		}
		lock := failure.Lock()
		window.To = time.Now()

		// An engine that misses the answer to its request takes its own lock for a
		// rival's. But a backend that repeats the asker's details makes every lock
		// seem ours, under a new id each time. Only an id that stays is ours for sure.
		seemsOurs := window.Owns(lock)
		switch {
		case seemsOurs && lock.ID == suspect:
			e.stranded = append(e.stranded, window)
			return &diagnose.Problem{
				Summary: "the backend granted the state lock, but its answer was lost",
				Advice:  "Check the backend, then run the put again.",
				Err:     err,
			}
		case seemsOurs && suspect == "" && ctx.Err() == nil:
			suspect, wait = lock.ID, 0
			continue
		case seemsOurs:
			suspect, lock = lock.ID, diagnose.Lock{}
			err = unnamedLock(err)
		}

		mayRepeat := !failure.Interrupted && time.Now().Before(deadline)
		if holder := lock.Holder(); mayRepeat && holder != announced {
			announced = holder
			e.Log.Printf("The state is locked by %s. Waiting up to %s.", holder, buildlog.Duration(time.Until(deadline)))
		}
		if !mayRepeat || !pause(ctx, deadline) {
			if seemsOurs { // whoever releases our locks will look again
				e.stranded = append(e.stranded, window)
			}
			return err
		}
		wait = max(0, min(time.Until(deadline), longestAttempt)).Round(time.Millisecond)
	}
}

// pause waits before the next attempt. It returns false if ctx ends first.
func pause(ctx context.Context, deadline time.Time) bool {
	// The jitter keeps puts that started together from meeting again.
	length := 200*time.Millisecond + rand.N(500*time.Millisecond)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(min(length, time.Until(deadline))):
		return true
	}
}

// unnamedLock explains a failure whose lock details cannot be believed.
func unnamedLock(failure error) error {
	return &diagnose.Problem{
		Summary: "the state is locked by another run",
		Advice:  "Let that run finish, or raise `lock_timeout`. The backend did not name the lock.",
		Err:     failure,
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
