package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"terraform-resource/pkg/internal/diagnose"
)

// Result is the facts of one run, or of several in a row.
type Result struct {
	// Err is nil after a success. If the engine ran and failed, it holds a
	// *diagnose.Failure with the exit status, the signal and the engine's errors.
	Err error
	// ApplyRan is set if an apply or a destroy ran, and was not turned away at a held lock or with a stale plan.
	ApplyRan bool
	// ApplyFinished is set if it did all its work. It may still have failed to save the state or to unlock.
	ApplyFinished bool
	// Progress may be empty whatever happened, so it never proves that nothing changed.
	Progress Progress
	// Unsaved is the state that the engine could not write, if any.
	Unsaved *Unsaved
	// LockWindows are the times at which a run may have left a lock behind.
	LockWindows []Window

	// silent is set if the last run printed nothing of a refresh, a plan or an apply.
	silent bool
}

// Then returns the facts of this run and the next together. It ends as the next one did.
func (r Result) Then(next Result) Result {
	next.ApplyRan = r.ApplyRan || next.ApplyRan
	next.Progress = r.Progress.then(next.Progress)
	next.Unsaved = cmp.Or(next.Unsaved, r.Unsaved)
	next.LockWindows = slices.Concat(r.LockWindows, next.LockWindows)
	return next
}

// Ending returns the same facts with another end: the error of a step after the run, or nil for a harmless failure.
func (r Result) Ending(err error) Result {
	r.Err = err
	return r
}

// MayHaveBegun reports whether an apply has, or may have, started to change an object.
func (r Result) MayHaveBegun() bool { return r.Progress.Began || r.ApplyRan && r.Progress.Hidden }

// Failure returns how the engine failed, or nil if it did not.
func (r Result) Failure() *diagnose.Failure {
	failure, _ := errors.AsType[*diagnose.Failure](r.Err)
	return failure
}

func (r Result) withLockWindow(w Window) Result {
	r.LockWindows = append(slices.Clone(r.LockWindows), w)
	return r
}

// Unsaved is a state that is not in its backend.
type Unsaved struct {
	// Text is the whole state as the engine wrote it, so it may be encrypted.
	Text []byte
	// File holds the same text. It is empty if the state is only in memory.
	File string
}

// clockTick is how far the time of a file can lag behind the clock.
const clockTick = 20 * time.Millisecond

// findUnsaved returns the state that a failed run could not write, or nil. The
// engine leaves it in errored.tfstate, and prints it if that fails too. A file
// that is older than the run came with the input, and is left alone.
func (e *Engine) findUnsaved(started time.Time, printed string) *Unsaved {
	file := filepath.Join(e.dir, "errored.tfstate")
	info, err := os.Stat(file)
	if err == nil && info.Mode().IsRegular() && info.ModTime().After(started.Add(-clockTick)) {
		text, err := os.ReadFile(file)
		if json.Valid(text) {
			return &Unsaved{Text: text, File: file}
		}
		if err == nil {
			_ = os.Remove(file) // a full disk has cut it short, and nobody must take it for the state
		}
	}
	if json.Valid([]byte(printed)) {
		return &Unsaved{Text: []byte(printed)}
	}
	return nil
}
