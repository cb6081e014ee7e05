// Package buildlog writes the build log: phases, colour, and the one redacting
// writer that everything passes through.
package buildlog

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// Log is safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	out    io.Writer
	colour bool
	known  *Secrets
	// find names more secrets, the first time that any are needed.
	find func()
}

// New returns a log without colour that writes to out.
func New(out io.Writer) *Log { return NewMasking(out, func() []string { return nil }) }

// NewMasking is New with secrets that are looked for only once something is
// written. A check that works writes nothing, and saves the time.
func NewMasking(out io.Writer, secrets func() []string) *Log {
	l := &Log{out: out, known: &Secrets{}}
	l.find = sync.OnceFunc(func() { l.known.Add(secrets()...) })
	return l
}

func (l *Log) secrets() *Secrets {
	l.find()
	return l.known
}

// SetColour turns colour on or off.
func (l *Log) SetColour(on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.colour = on
}

// Secret keeps values out of everything that is written from now on.
func (l *Log) Secret(values ...string) { l.known.Add(values...) }

// Public keeps values readable, such as the environment's name. A secret that lies
// wholly inside one of them is not masked there. A secret that reaches beyond it is masked whole.
func (l *Log) Public(values ...string) { l.known.addPublic(values) }

// Redact returns text as the log would print it.
func (l *Log) Redact(text string) string { return l.secrets().Redact(text) }

// Printf writes a message and a line break.
func (l *Log) Printf(format string, args ...any) { l.message(plain, fmt.Sprintf(format, args...)) }

// Warnf writes a message that deserves attention but stops nothing.
func (l *Log) Warnf(format string, args ...any) {
	l.message(yellow, "Warning: "+fmt.Sprintf(format, args...))
}

// Phase writes a heading. The returned function closes the phase with its duration.
func (l *Log) Phase(title string) (done func()) {
	start := time.Now()
	l.message(bold, "==> "+title)
	return func() { l.message(faint, fmt.Sprintf("    %s took %s\n", title, Duration(time.Since(start)))) }
}

// Success writes the last line of a run that worked.
func (l *Log) Success(format string, args ...any) { l.message(green, fmt.Sprintf(format, args...)) }

// Failure writes the last lines of a run that did not.
func (l *Log) Failure(text string) {
	first, rest, more := strings.Cut(l.Redact(text), "\n")
	l.write(red, "Error: "+first)
	if more {
		l.write(plain, rest)
	}
}

// Duration rounds d to what a reader cares about.
func Duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Count writes a number with its noun, as in "1 output" and "2 outputs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (l *Log) message(s style, text string) { l.write(s, l.Redact(text)) }

func (l *Log) write(s style, redacted string) { l.writeText(s, redacted+"\n") }

func (l *Log) writeText(s style, redacted string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.colour {
		redacted = s.paint(redacted)
	}
	// A broken log must not stop an apply from saving its state.
	_, _ = io.WriteString(l.out, redacted)
}
