package backend

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/engine"
)

// recoveryVariable overrides how long saving a state is retried.
const recoveryVariable = "TF_RESOURCE_RECOVERY_TIMEOUT"

// shortestAttempt is what a first attempt gets under any limit, since it takes several engine runs.
const shortestAttempt = 20 * time.Second

var errNoAnswer = errors.New("no answer came in time")

// RecoveryTime is how long saving a state is retried.
func (a Access) RecoveryTime() time.Duration {
	if d, err := time.ParseDuration(a.Env.Get(recoveryVariable)); err == nil && d > 0 {
		return d
	}
	return 5 * time.Minute
}

// attemptTime leaves room for more attempts after one whose connection hangs.
func (a Access) attemptTime() time.Duration { return max(a.RecoveryTime()/3, shortestAttempt) }

// Attempt runs work once, with the deadline of one attempt to save a state.
func (a Access) Attempt(ctx context.Context, work func(context.Context) error) error {
	return within(ctx, a.attemptTime(), work)
}

// Retry repeats attempt with growing pauses until it works or is refused for good. None starts after limit.
// One that is running may go on until the recovery time is up, since killing it can leave a lock behind.
func (a Access) Retry(ctx context.Context, what string, limit time.Duration, attempt func(context.Context) error) error {
	deadline := time.Now().Add(max(a.RecoveryTime(), shortestAttempt))
	var last error
	operation := func() (struct{}, error) {
		allowed := min(a.attemptTime(), time.Until(deadline))
		err := within(ctx, allowed, attempt)
		// An attempt that began just before the deadline says less about the backend than the one before it.
		cutShort := errors.Is(err, errNoAnswer) && allowed < shortestAttempt
		if last == nil || !cutShort {
			last = err
		}
		return struct{}{}, last
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 250*time.Millisecond, 15*time.Second
	_, err := backoff.Retry(ctx, operation, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(limit),
		backoff.WithNotify(func(_ error, pause time.Duration) {
			a.Log.Printf("%s failed; trying again in %s.", what, buildlog.Duration(pause))
		}))
	return err
}

// within gives work a deadline, at which a running engine is killed at once.
// The error of that kill would read as an abort or a lack of memory, so it is replaced.
func within(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	timed, cancel := context.WithTimeoutCause(ctx, limit, engine.ErrOutOfTime)
	defer cancel()
	err := work(timed)
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		return errNoAnswer
	}
	return err
}
