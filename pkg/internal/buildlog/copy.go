package buildlog

import (
	"bufio"
	"errors"
	"io"
)

// Copy is Redact for a text of any length, of which it holds little at a time.
func (l *Log) Copy(w io.Writer, r io.Reader) error {
	buffered := bufio.NewWriter(w) // it remembers the error that a Log drops
	other := &Log{out: buffered, known: l.known, find: l.find}
	stream := other.Stream()
	err := stream.Copy(r)
	stream.Close()
	return errors.Join(err, buffered.Flush())
}
