package engine

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
)

var (
	// OpenTofu prints a state as one line, and an encrypted one has no format version.
	wholeState  = lazy.Regexp(`^\{"(version":\d+,"terraform_version|serial":\d+,"lineage|meta":.*"encrypted_data)"`)
	stateHeader = lazy.Regexp(`^  "version": 4,$`)
	createdLine = lazy.Regexp(`^(\S.*): Creation complete after `)
)

// sieve passes one stream on, except for the state that an engine prints when
// it can save it nowhere: on stderr, or on stdout before Terraform 0.15.
type sieve struct {
	buildlog.Lines
	next io.Writer
	// stateless is set for a stream that never carries a state.
	stateless bool
	dump      strings.Builder
	// created are the addresses whose creation the engine has reported.
	created []string
	// unlockFailed is for Terraform 0.13, which says so on stdout and still exits 0.
	unlockFailed bool
	// gaveUp is set once the engine has had a second interrupt.
	gaveUp atomic.Bool
	// opened is set while a line "{" waits for the next to tell what it starts.
	opened, inside bool
}

func newSieve(next io.Writer) *sieve {
	s := &sieve{next: next}
	s.Each = s.line
	return s
}

func (s *sieve) line(line string) {
	if s.opened && stateHeader().MatchString(line) {
		s.opened, s.inside = false, true
		s.dump.WriteString("{\n")
	}
	s.releaseBrace()
	switch {
	case s.inside || !s.stateless && wholeState().MatchString(line):
		s.inside = s.inside && line != "}"
		s.dump.WriteString(line + "\n")
	case !s.stateless && line == "{":
		s.opened = true
	default:
		s.unlockFailed = s.unlockFailed || strings.HasSuffix(line, "Error releasing the state lock!")
		if strings.HasPrefix(line, "Two interrupts received") {
			s.gaveUp.Store(true)
		}
		if match := createdLine().FindStringSubmatch(line); match != nil {
			s.created = append(s.created, match[1])
		}
		_, _ = io.WriteString(s.next, line+"\n") // output takes everything
	}
}

func (s *sieve) releaseBrace() {
	if s.opened {
		s.opened = false
		_, _ = io.WriteString(s.next, "{\n") // output takes everything
	}
}

func (s *sieve) close() {
	s.Flush()
	s.releaseBrace()
}

// UnsavedState returns where the engine leaves a state that it could not write to the backend.
func (e *Engine) UnsavedState() string { return filepath.Join(e.dir, "errored.tfstate") }

// DumpedState returns where we keep a state that the engine could not even write to that file.
func (e *Engine) DumpedState() string { return filepath.Join(e.TempDir, "dumped.tfstate") }

// keepDump keeps what looked like a state, but only if the engine said that it
// could not save: an output can look like one too. It returns the run's error.
func (e *Engine) keepDump(out *output, failed error) error {
	if diagnose.KindOf(failed) != diagnose.StateNotSaved || !strings.Contains(out.dump.String(), `"lineage"`) {
		return failed
	}
	return errors.Join(failed, os.WriteFile(e.DumpedState(), []byte(out.dump.String()), 0o600))
}
