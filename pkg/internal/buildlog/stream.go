package buildlog

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"terraform-resource/internal/lazy"
)

// maxPart is the most of a line that Stream.Copy takes at once.
const maxPart = 64 << 10

// Stream copies another program's output to the log as it arrives. A line
// that ends in the start of a secret waits for the next one.
type Stream struct {
	log    *Log
	search search
	held   []part
	// midLine is set while the last part has no line break.
	midLine bool
}

// part is a line with its line break, or a piece of a long one.
type part struct {
	label, text string
	startsLine  bool
	// size is that of the squeezed text.
	size int
}

// provisionerLabel starts each piece of a provisioner's output, even one that ends in the middle of a word.
var provisionerLabel = lazy.Regexp(`^\S.*? \((?:local|remote)-exec\): `)

// Stream returns a stream for one writer. Close it to write what it holds.
func (l *Log) Stream() *Stream { return &Stream{log: l, search: search{secrets: l.secrets()}} }

// Line adds one line.
func (s *Stream) Line(line string) { s.add(line + "\n") }

// Copy adds all the lines of r, and holds only a part of a long one at a time.
func (s *Stream) Copy(r io.Reader) error {
	lines := bufio.NewReaderSize(r, maxPart)
	for {
		text, err := lines.ReadSlice('\n')
		switch {
		case err == nil, errors.Is(err, bufio.ErrBufferFull):
			s.add(string(text))
			continue
		case len(text) > 0, s.midLine:
			s.Line(string(text))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
}

func (s *Stream) add(text string) {
	label := ""
	if !s.midLine && strings.Contains(text, "-exec): ") {
		label = provisionerLabel().FindString(text)
	}
	text = text[len(label):]
	squeezed := squeeze(text)
	s.held = append(s.held, part{label: label, text: text, size: len(squeezed), startsLine: !s.midLine})
	s.midLine = !strings.HasSuffix(text, "\n")

	s.search.feed(squeezed)
	if !s.midLine {
		s.search.endLine()
	}
	s.writeJudged()
}

// Close writes the lines that were waiting.
func (s *Stream) Close() {
	s.search.finish()
	s.writeJudged()
}

func (s *Stream) writeJudged() {
	for len(s.held) > 0 && s.held[0].size <= len(s.search.hidden) {
		first := s.held[0]
		text := masked(first.text, s.search.hidden[:first.size])
		if first.label != "" {
			text = s.log.Redact(first.label) + text
		}
		colour := plain
		if first.startsLine {
			colour = engineStyle(text)
		}
		s.log.writeText(colour, text)
		s.held, s.search.hidden = s.held[1:], s.search.hidden[first.size:]
	}
}
