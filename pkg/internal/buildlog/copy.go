package buildlog

import (
	"bufio"
	"errors"
	"io"
	"slices"
)

// Copy is Redact for a text of any length, of which it holds a line at a time.
func (l *Log) Copy(w io.Writer, r io.Reader) error {
	buffered := bufio.NewWriter(w) // it remembers the error that a Log drops
	other := New(buffered)
	l.secrets().mu.RLock()
	other.known.patterns = slices.Clone(l.secrets().patterns)
	other.known.public = slices.Clone(l.secrets().public)
	l.secrets().mu.RUnlock()

	stream := other.Stream()
	lines := Lines{Each: stream.Line}
	_, err := io.Copy(&lines, r)
	lines.Flush()
	stream.Close()
	return errors.Join(err, buffered.Flush())
}
