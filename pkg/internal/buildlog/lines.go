package buildlog

import "bytes"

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
