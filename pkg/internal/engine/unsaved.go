package engine

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"terraform-resource/pkg/internal/diagnose"
)

// Unsaved is a state that is not in its backend.
type Unsaved struct {
	// Text is the whole state as the engine wrote it, so it may be encrypted.
	Text []byte
	// File holds the same text. It is empty if the state is only in memory.
	File string
}

// keepDump keeps what looked like a state, but only if the engine said that it
// could not save: an output can look like one too. It returns the run's error.
func (e *Engine) keepDump(out *output, failed error) error {
	if failed == nil || out == nil {
		return failed
	}
	announced := out.dumpLabelled || slices.ContainsFunc(diagnose.Failures(failed), (*diagnose.Failure).MayHaveFailedToSave)
	if text := []byte(out.dump); announced && json.Valid(text) {
		e.dump = text
	}
	return failed
}

// TakeUnsaved returns the state that a run could not write, or nil. The engine
// leaves it in errored.tfstate, and prints it if that fails too. A file that is
// older than since came with the input, and is left alone.
func (e *Engine) TakeUnsaved(since time.Time) *Unsaved {
	dump := e.dump
	e.dump = nil
	file := filepath.Join(e.dir, "errored.tfstate")
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !info.ModTime().Before(since) {
		text, err := os.ReadFile(file)
		if json.Valid(text) {
			return &Unsaved{Text: text, File: file}
		}
		if err == nil {
			_ = os.Remove(file) // a full disk has cut it short, and nobody must take it for the state
		}
	}
	if dump == nil {
		return nil
	}
	return &Unsaved{Text: dump}
}

// PushText writes a state to a workspace from memory, and does not wait for the
// lock. held is the caller's own lock, if that is still in place.
func (e *Engine) PushText(ctx context.Context, workspace string, text []byte, held *diagnose.Lock) error {
	window := e.openWindow()
	err := e.raw(ctx, rawCommand{
		command: command{name: "state push", env: in(workspace)},
		argv:    []string{"state", "push", "-no-color", "-lock=" + strconv.FormatBool(held == nil), "-"},
		stdin:   string(text),
	})
	window.To = time.Now()
	for _, failure := range diagnose.Failures(err) {
		if window.Owns(failure.Lock()) { // this very run took the lock, and missed the answer
			e.stranded = append(e.stranded, window)
		}
	}
	return err
}
