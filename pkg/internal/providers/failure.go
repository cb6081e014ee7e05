package providers

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"terraform-resource/internal/lazy"
)

// Everything that this package reads in the errors of init. No provider runs during init, so none can have printed them.
const (
	mismatchText = " doesn't match any of the checksums previously recorded"
	readonlyText = "Provider dependency changes detected"
)

var transientText = lazy.Regexp(`(?i)429 Too Many Requests|` +
	`\b5\d\d (Internal Server Error|Bad Gateway|Service (Temporarily )?Unavailable|Gateway Time-?out)|` +
	`(response code|returned error|status ?code|status|HTTP|try again later|(unsuccessful request to|returned from) \S+):? (429|5\d\d)\b|` +
	`i/o timeout|TLS handshake timeout|Client\.Timeout exceeded|timeout awaiting response|context deadline exceeded|` +
	`(connection|operation) timed out|connection reset|unexpected EOF|: EOF|early EOF|Empty reply from server|` +
	`giving up after \d+ attempt\(s\)( |$)|server sent GOAWAY|stream error: stream ID|Temporary failure in name resolution|server misbehaving`)

// stderrOf returns what a failed run printed, as one line without frames.
func stderrOf(err error) string {
	var failed interface{ Stderr() string }
	if !errors.As(err, &failed) {
		return ""
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(failed.Stderr(), "│", " ")), " ")
}

// transient returns the words that make a failure worth another try, or "".
// Warnings come before errors, and do not count.
func transient(err error) string {
	text := stderrOf(err)
	if strings.Contains(text, mismatchText) {
		return ""
	}
	return transientText().FindString(text[max(0, strings.Index(text, "Error")):])
}

// retryPauses gives 0.5, 2 and 5 seconds.
var retryPauses = backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, Multiplier: 4, MaxInterval: 5 * time.Second}

// retry repeats a command after a transient failure. It is only for commands that change neither infrastructure nor state.
func (i Installer) retry(ctx context.Context, command string, run func() error) error {
	attempt := func() (struct{}, error) {
		err := run()
		if ctx.Err() != nil || transient(err) == "" {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	announce := func(err error, pause time.Duration) {
		i.Log.Printf("Retrying %s in %s (%s)", command, pause, strings.Trim(transient(err), ": "))
	}
	pauses := retryPauses // a copy, since it counts the attempts
	_, err := backoff.Retry(ctx, attempt, backoff.WithBackOff(&pauses), backoff.WithNotify(announce),
		backoff.WithMaxTries(4), backoff.WithMaxElapsedTime(0))
	return err
}
