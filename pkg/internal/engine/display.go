package engine

import (
	"bytes"
	"io"
	"strings"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/buildlog"
)

var noise = lazy.Regexp(`^(Acquiring|Releasing) state lock\.|^Initializing (the backend|provider plugins found in the state)\.\.\.$|` +
	`has been successfully initialized!$|^\* \S+: version = `)

// boilerplate lists advice for a person at a terminal, by the start of its first line and of its last.
var boilerplate = []struct{ first, last string }{
	{"Successfully configured the backend", "use this backend unless"},
	{"Terraform has created a lock file", "you run \"terraform init\""},
	{"OpenTofu has created a lock file", "you run \"tofu init\""},
	{"Warning: Incomplete lock file information", "(where "},
	{"The following providers do not have any version constraints", "in your configuration, with"},
}

// longestBoilerplate ends the skipping if an engine rewords a last line.
const longestBoilerplate = 30

// display copies an engine's stdout to the log, without what means nothing in a build.
type display struct {
	log *buildlog.Stream
	// capture, if set, receives the same lines.
	capture io.Writer

	// skipped is the boilerplate so far, and skipUntil the start of its last line.
	skipped    []string
	skipUntil  string
	afterBlank bool
}

func newDisplay(log *buildlog.Stream, capture io.Writer) *display {
	return &display{log: log, capture: capture, afterBlank: true}
}

func (d *display) line(line string) {
	if d.inBoilerplate(line) || noise().MatchString(line) || line == "" && d.afterBlank {
		return
	}
	d.afterBlank = strings.TrimSpace(line) == ""
	d.log.Line(line)
	if d.capture != nil {
		_, _ = io.WriteString(d.capture, line+"\n") // it reports its failure when it is closed
	}
}

// longLine is line for one that is too long to be noise, with its line break.
func (d *display) longLine(line []byte) {
	d.showSkipped()
	d.afterBlank = false
	_ = d.log.Copy(bytes.NewReader(line)) // only reading can fail
	if d.capture != nil {
		_, _ = d.capture.Write(line) // see line
	}
}

// inBoilerplate reports whether a line belongs to boilerplate. What turns out not to be is shown after all.
func (d *display) inBoilerplate(line string) bool {
	for _, text := range boilerplate {
		if d.skipUntil == "" && strings.HasPrefix(line, text.first) {
			d.skipUntil = text.last
		}
	}
	if d.skipUntil == "" {
		return false
	}
	d.skipped = append(d.skipped, line)
	if strings.HasPrefix(line, d.skipUntil) {
		d.skipped, d.skipUntil = nil, ""
	} else if len(d.skipped) == longestBoilerplate {
		d.showSkipped()
	}
	return true
}

func (d *display) showSkipped() {
	for _, line := range d.skipped {
		d.log.Line(line)
	}
	d.skipped, d.skipUntil = nil, ""
}

func (d *display) close() {
	d.showSkipped()
	d.log.Close()
}
