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
	announced, wait := "", time.Duration(0)
	for {
		err := attempt(wait.String())
		failure, ok := errors.AsType[*diagnose.Failure](err)
		if !ok || failure.Kind() != diagnose.LockHeld || failure.Began || failure.Interrupted || !time.Now().Before(deadline) {
			return err
		}
		if holder := failure.Lock().Holder(); holder != announced {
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
type Window struct{ From, To time.Time }

// Stranded returns the windows of such runs since it was last asked.
func (e *Engine) Stranded() []Window {
	windows := e.stranded
	e.stranded = nil
	return windows
}

// Owns reports whether the run of this window took lock. Each Concourse
// container has a host name of its own, which the engine records in the lock.
func (w Window) Owns(lock diagnose.Lock) bool {
	host, err := os.Hostname()
	return err == nil && strings.HasSuffix(lock.Who, "@"+host) && !lock.Created.Before(w.From) && !lock.Created.After(w.To)
}
