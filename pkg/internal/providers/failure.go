package providers

import (
	"context"
	"errors"
	"strings"
	"time"

	"terraform-resource/internal/lazy"
)

// Everything that this package reads in the engine's errors.
var (
	transientText = lazy.Regexp(`(?i)429 Too Many Requests|` +
		`\b5\d\d (Internal Server Error|Bad Gateway|Service (Temporarily )?Unavailable|Gateway Time-?out)|` +
		`(response code|returned error|status ?code|status|HTTP|try again later|(unsuccessful request to|returned from) \S+):? (429|5\d\d)\b|` +
		`i/o timeout|TLS handshake timeout|Client\.Timeout exceeded|timeout awaiting response|context deadline exceeded|` +
		`(connection|operation) timed out|connection reset|unexpected EOF|: EOF|early EOF|Empty reply from server|` +
		`giving up after \d+ attempt\(s\)( |$)|server sent GOAWAY|stream error: stream ID|Temporary failure in name resolution|server misbehaving`)
	mismatchText = lazy.Regexp(`the (?:current|local) package for (\S+) (\S+) doesn't match any of the checksums previously recorded`)
	readonlyText = lazy.Regexp(`Provider dependency changes detected`)
	cacheText    = lazy.Regexp(`the provider cache at|from (the )?(shared|provider) cache|provider binary not found|because it is a symlink`)
)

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
	if mismatchText().MatchString(text) {
		return ""
	}
	return transientText().FindString(text[max(0, strings.Index(text, "Error")):])
}

var retryWaits = []time.Duration{500 * time.Millisecond, 2 * time.Second, 5 * time.Second}

// retrying is only for commands that change neither infrastructure nor state.
func (r *run) retrying(ctx context.Context, command string, try func() error) error {
	for attempt := 0; ; attempt++ {
		err := try()
		if err == nil || ctx.Err() != nil || attempt == len(retryWaits) || transient(err) == "" {
			return err
		}
		r.Log.Printf("Retrying %s in %s, %d of %d (%s)", command, retryWaits[attempt], attempt+1, len(retryWaits), strings.Trim(transient(err), ": "))
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryWaits[attempt]):
		}
	}
}
