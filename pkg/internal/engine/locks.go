package engine

import (
	"context"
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

// attempt runs a command once. wait is how long the engine itself may wait for the lock.
type attempt func(wait time.Duration) Result

// waitForLock runs a plan, an apply or an import. We do the waiting, so that
// the log can name the holder. That relies on the engine's wording, so where we
// do not know the wording the engine gets the rest of the time to wait by itself.
func (e *Engine) waitForLock(ctx context.Context, flags runFlags, run attempt) Result {
	deadline := time.Now().Add(flags.lockTimeout)
	untilDeadline := func(time.Duration) Result { return run(timeLeft(deadline)) }
	// Without its progress lines a run can be silent although it has changed resources, and must then not be repeated.
	if flags.hidesProgress() {
		return e.retryWhileLocked(ctx, flags.lockTimeout, untilDeadline)
	}
	result := e.retryWhileLocked(ctx, flags.lockTimeout, run)
	if !flags.lock || !mayBeLockedOut(result) || timeLeft(deadline) == 0 {
		return result
	}
	return result.Then(untilDeadline(0))
}

// mayBeLockedOut reports whether a run failed before it did anything, for a reason that we do not know.
func mayBeLockedOut(r Result) bool {
	failure := r.Failure()
	return failure != nil && r.silent && r.Unsaved == nil && !failure.Interrupted &&
		failure.Kind() == diagnose.Unrecognised && !failure.NamesResource()
}

func timeLeft(deadline time.Time) time.Duration {
	return max(0, time.Until(deadline)).Round(time.Millisecond)
}

// retryWhileLocked repeats a command for as long as it only fails to get the
// lock, which is before it changes anything. Every repeat follows a pause and
// starts within timeout, except for one more look at a lock that seems to be the command's own.
func (e *Engine) retryWhileLocked(ctx context.Context, timeout time.Duration, run attempt) Result {
	deadline := time.Now().Add(timeout)
	window := e.openWindow()
	var (
		result    Result
		wait      time.Duration
		announced string
		// suspectID is the id of the latest lock that seemed to be ours.
		suspectID string
	)
	for {
		result = result.Then(run(wait))
		failure := result.Failure()
		if failure == nil || failure.Kind() != diagnose.LockHeld {
			return result
		}
		lock := failure.Lock()
		window.To = time.Now()

		// An engine that misses the answer to its request takes its own lock for a
		// rival's. But a backend that repeats the asker's details makes every lock
		// seem ours, under a new id each time. Only an id that stays is ours for sure.
		seemsOurs := window.Owns(lock)
		switch {
		case seemsOurs && lock.ID == suspectID:
			return result.withLockWindow(window).Ending(lostAnswer(failure))
		case seemsOurs && suspectID == "" && ctx.Err() == nil:
			suspectID, wait = lock.ID, 0
			continue
		case seemsOurs:
			suspectID, lock = lock.ID, diagnose.Lock{}
			result = result.Ending(unnamedLock(failure))
		}

		mayRepeat := !failure.Interrupted && time.Now().Before(deadline)
		if mayRepeat && lock.Holder() != announced {
			announced = lock.Holder()
			e.Log.Printf("The state is locked by %s. Waiting up to %s.", announced, buildlog.Duration(time.Until(deadline)))
		}
		if !mayRepeat || !pause(ctx, deadline) {
			if seemsOurs { // whoever releases our locks will look again
				return result.withLockWindow(window)
			}
			return result
		}
		wait = min(timeLeft(deadline), longestAttempt)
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

func lostAnswer(failure error) error {
	return &diagnose.Problem{
		Summary: "the backend granted the state lock, but its answer was lost",
		Advice:  "Check the backend, then run the put again.",
		Err:     failure,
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

// Window is the time during which a run may have left a lock behind.
type Window struct {
	From, To time.Time
	// Routine marks a run that gave no sign of trouble, but would have hidden it.
	Routine bool

	step  processes
	state string
}

func (e *Engine) openWindow() Window {
	return Window{From: time.Now(), step: processesOfStep(e.TempDir), state: e.Env.Get(stateVariable)}
}

func (w Window) closed() Window {
	w.To = time.Now()
	return w
}

// Owns reports whether the run of this window took lock. Each Concourse
// container has a host name of its own, which the engine records in the lock.
// Where puts do share a host, a lock that another running put may hold is not ours.
func (w Window) Owns(lock diagnose.Lock) bool {
	host, err := os.Hostname()
	fromThisHost := err == nil && lock.ID != "" && strings.HasSuffix(lock.Who, "@"+host)
	inWindow := !lock.Created.Before(w.From) && !lock.Created.After(w.To)
	return fromThisHost && inWindow && !w.step.hasRival(w.state, lock.Created)
}
