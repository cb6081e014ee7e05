package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-resource/internal/lazy"
)

// Lock is a state lock as the engine describes it. Any field may be unknown.
type Lock struct {
	ID, Who, Operation string
	Created            time.Time
}

var (
	lockField    = lazy.Regexp(`(?m)^\s*(ID|Who|Operation|Created):[ \t]+(\S.*)$`)
	inlineLockID = lazy.Regexp(`lock ID: "([^"]+)"|already locked: ID=(\S+)`)
	// With these errors the engine prints the asker's own details where it otherwise prints the
	// holder's: on pg, on remote backends, and on http if the refusal has no JSON body with an id.
	holderUnknown = lazy.Regexp(`(?i)workspace (is )?already locked|already locked for workspace creation|` +
		`remote state already locked(, failed to|: ID=( |$))`)
)

// Lock returns the lock that the engine met.
func (f *Failure) Lock() Lock {
	var lock Lock
	if !holderUnknown().MatchString(f.flat()) {
		for _, match := range lockField().FindAllStringSubmatch(f.Output, -1) {
			switch value := strings.TrimSpace(match[2]); match[1] {
			case "ID":
				lock.ID = value
			case "Who":
				lock.Who = value
			case "Operation":
				lock.Operation = strings.ToLower(strings.TrimPrefix(value, "OperationType"))
			case "Created":
				lock.Created, _ = time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", value) // stays unknown
			}
		}
	}
	if match := inlineLockID().FindStringSubmatch(f.flat()); match != nil && match[1]+match[2] != "" {
		if inline := match[1] + match[2]; inline != lock.ID {
			lock = Lock{ID: inline}
		}
	}
	return lock
}

// GotPastLock reports whether a run took and released the lock, and failed only over what it then read.
func (f *Failure) GotPastLock() bool {
	return !f.MayHoldLock() && (strings.Contains(f.flat(), "No state file was found") ||
		slices.Contains([]Kind{CorruptState, Encrypted, NewerState, ForeignLegacy}, f.Kind()))
}

// Holder says who holds the lock and since when.
func (l Lock) Holder() string {
	text := "another run"
	if l.Who != "" {
		text = l.Who
	}
	if l.Operation != "" {
		text += " (" + l.Operation + ")"
	}
	if !l.Created.IsZero() {
		text += " since " + l.Created.UTC().Format("2006-01-02 15:04:05 MST")
	}
	return text
}

// UnlockStep is a step to paste into a pipeline.
func UnlockStep(envName, lockID string) string {
	return fmt.Sprintf("  - put: <this resource>\n    no_get: true\n    params: {action: unlock, env_name: %q, lock_id: %q}", envName, lockID)
}
