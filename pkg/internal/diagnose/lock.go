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
	lockTrouble = lazy.Regexp(`releasing the state lock|Error unlocking|[Ff]ailed to unlock|unlocking the state in Kubernetes failed`)
	lockAttempt = lazy.Regexp(`acquiring the state lock|[Ff]ailed to lock|[Ee]rror locking state`)
)

// Lock returns the lock that the engine met.
func (f *Failure) Lock() Lock {
	var lock Lock
	words := f.ownWords()
	if !holderUnknown().MatchString(words) {
		for _, match := range lockField().FindAllStringSubmatch(f.ownText(), -1) {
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
	// Some backends name the holder's id in the message, and the other details may then be the asker's.
	match := inlineLockID().FindStringSubmatch(words)
	if match != nil && match[1]+match[2] != lock.ID {
		return Lock{ID: match[1] + match[2]}
	}
	return lock
}

// MayHoldLock reports whether the run may have left a lock of its own: it
// died, could not unlock, or never learnt whether it got the lock.
func (f *Failure) MayHoldLock() bool {
	kind, words := f.Kind(), f.ownWords()
	// The engine unlocks last, so its error can follow a provisioner's and then
	// cannot be told from a line of that. It counts here, since a look at the lock is harmless.
	failedToUnlock := slices.ContainsFunc(f.Diagnostics(), Diagnostic.aboutUnlocking) || lockTrouble().MatchString(words)
	unanswered := kind != LockHeld && lockAttempt().MatchString(words)
	return kind.Died() || f.Signal != 0 || failedToUnlock || unanswered
}

// GotPastLock reports whether a run took and released the lock, and failed only over what it then read.
func (f *Failure) GotPastLock() bool {
	return !f.MayHoldLock() && (strings.Contains(f.ownWords(), "No state file was found") ||
		slices.Contains([]Kind{CorruptState, Encrypted, NewerState, ForeignLegacy, StaleDigest}, f.Kind()))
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

func explainLockHeld(f *Failure, s Situation) *Problem {
	lock := f.Lock()
	problem := &Problem{Summary: fmt.Sprintf("the state of %q is locked by %s", s.EnvName, lock.Holder())}
	if lock.ID == "" {
		problem.Advice = "Let that run finish, or raise `lock_timeout`. The backend did not name the lock."
		// A lease on Azure never ends by itself, and has no description if its holder died as it took it.
		if strings.Contains(f.ownWords(), "terraformlockid") {
			problem.Advice += "\nIf no run is going, a put with `action: unlock` and any `lock_id` says how to remove it."
		}
		return problem
	}
	problem.Advice = "If that run is still going, raise `lock_timeout`. If it is over, remove its lock:\n\n" + UnlockStep(s.workspace(), lock.ID)
	return problem
}

// UnlockStep is a step to paste into a pipeline.
func UnlockStep(workspace, lockID string) string {
	return fmt.Sprintf("  - put: <this resource>\n    no_get: true\n    params: {action: unlock, env_name: %q, lock_id: %q}", workspace, lockID)
}
