package engine

import (
	"cmp"
	"io"
	"os"

	"terraform-resource/internal/lazy"
)

var planStart = lazy.Regexp(`^(\w+ used the selected providers|An execution plan has been|No changes\.|Changes to Outputs:|Note: Objects have changed|\w+ will perform)`)

// planText writes a plan's text to a file, without the progress lines that come before it.
type planText struct {
	file           *os.File
	started, blank bool
	err            error
}

func newPlanText(path string) *planText {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	return &planText{file: file, err: err}
}

// Write takes one line. A failure is reported by close, so that it does not cut the engine off.
func (t *planText) Write(line []byte) (int, error) {
	if !t.started && planStart().Match(line) {
		t.started, t.blank, t.err = true, false, cmp.Or(t.err, t.file.Truncate(0))
	}
	if string(line) == "\n" { // held, since the text does not end in one
		t.blank = true
		return 1, nil
	}
	if t.blank {
		_, err := io.WriteString(t.file, "\n")
		t.blank, t.err = false, cmp.Or(t.err, err)
	}
	_, err := t.file.Write(line)
	t.err = cmp.Or(t.err, err)
	return len(line), nil
}

func (t *planText) close() error { return cmp.Or(t.err, t.file.Close()) }
