package buildlog

import (
	"bytes"
	"strings"

	"terraform-resource/internal/lazy"
)

// Lines is a writer that hands on whole lines, without their line break.
type Lines struct {
	Each    func(line string)
	partial []byte
}

func (w *Lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		w.partial = append(w.partial, line...)
		if whole {
			w.Each(string(w.partial))
			w.partial = w.partial[:0]
		}
		rest = after
	}
	return len(p), nil
}

// Flush hands on a last line that has no line break.
func (w *Lines) Flush() {
	if len(w.partial) > 0 {
		w.Each(string(w.partial))
		w.partial = nil
	}
}

// Stream copies another program's output to the log as it arrives. A line
// that ends in the start of a secret waits for the next one.
type Stream struct {
	log     *Log
	held    string   // lines not yet written, without their labels
	labels  []string // one for each held line
	written string   // the squeezed end of what was written, too short to have been held
}

// provisionerLabel starts each piece of a provisioner's output, even one that ends in the middle of a word.
var provisionerLabel = lazy.Regexp(`^\S.*? \((?:local|remote)-exec\): `)

// Stream returns a stream for one writer. Close it to write what it holds.
func (l *Log) Stream() *Stream { return &Stream{log: l} }

// Line adds one line.
func (s *Stream) Line(line string) {
	label := ""
	if strings.Contains(line, "-exec): ") {
		label = provisionerLabel().FindString(line)
	}
	s.held += line[len(label):] + "\n"
	s.labels = append(s.labels, label)
	if !s.log.secrets().endsInside(s.written + squeeze(s.held)) {
		s.Close()
	}
}

// Close writes the lines that were waiting.
func (s *Stream) Close() {
	lines := strings.Split(s.log.secrets().redactAfter(s.written, s.held), "\n")
	for i, label := range s.labels {
		line := s.log.Redact(label) + lines[i]
		s.log.write(engineStyle(line), line)
	}
	s.written += squeeze(s.held)
	s.written = s.written[max(0, len(s.written)-holdFrom):]
	s.held, s.labels = "", nil
}
