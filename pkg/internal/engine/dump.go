package engine

import (
	"encoding/json"
	"io"
	"strings"
	"sync/atomic"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/buildlog"
)

var (
	// OpenTofu prints a state as one line, and an encrypted one has no format version.
	wholeState  = lazy.Regexp(`^\{"(version":\d+,"terraform_version|serial":\d+,"lineage|meta":.*"encrypted_data)"`)
	stateHeader = lazy.Regexp(`^  "version": 4,$`)
	createdLine = lazy.Regexp(`^(\S.*): Creation complete after `)
)

// With -json, the engine prints its errors on stdout, and the state too. These are the starts of those lines.
const (
	jsonDump         = `{"@level":"info","@message":"Emergency state dump",`
	jsonUnlockFailed = `{"@level":"error","@message":"Error: Error releasing the state lock",`
)

// sieve passes one stream on, except for the state that an engine prints when
// it can save it nowhere: on stderr, or on stdout before Terraform 0.15.
type sieve struct {
	buildlog.Lines
	next io.Writer
	// stateless is set for a stream that never carries a state.
	stateless bool
	// dump is the last state before the engine's errors. An earlier one is part
	// of its debug log, and a later one is quoted from a provider or a provisioner.
	dump strings.Builder
	// dumpEnded is set once those errors have begun, and dumpLabelled if the engine itself called the state a dump.
	dumpEnded, dumpLabelled bool
	// created are the addresses whose creation the engine has reported.
	created []string
	// unlockFailed is for Terraform 0.13, which says so on stdout and still exits 0, and for -json.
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
		s.startDump("{")
	}
	s.releaseBrace()
	switch {
	case s.inside:
		s.inside = line != "}"
		if !s.dumpEnded {
			s.dump.WriteString(line + "\n")
		}
	case !s.stateless && wholeState().MatchString(line):
		s.startDump(line)
	case strings.HasPrefix(line, jsonDump):
		var message struct{ State json.RawMessage }
		s.dumpLabelled = json.Unmarshal([]byte(line), &message) == nil
		s.startDump(string(message.State))
	case !s.stateless && line == "{":
		s.opened = true
	default:
		s.dumpEnded = s.dumpEnded || line == "Error: Failed to save state"
		s.unlockFailed = s.unlockFailed || strings.HasSuffix(line, "Error releasing the state lock!") || strings.HasPrefix(line, jsonUnlockFailed)
		if strings.HasPrefix(line, "Two interrupts received") {
			s.gaveUp.Store(true)
		}
		if match := createdLine().FindStringSubmatch(line); match != nil {
			s.created = append(s.created, match[1])
		}
		_, _ = io.WriteString(s.next, line+"\n") // output takes everything
	}
}

func (s *sieve) startDump(line string) {
	if !s.dumpEnded {
		s.dump.Reset()
		s.dump.WriteString(line + "\n")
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
