package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"sync/atomic"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
)

var (
	colourCode = lazy.Regexp(`\x1b\[[0-9;]*m`)
	errorFrame = lazy.Regexp(`^[│╷╵] ?`)
	quotedLine = lazy.Regexp(`^ +\d+:( |$)`)
	// The engine quotes the line that it refuses, and in these files that line is a value.
	valuesFile = lazy.Regexp(`(backend_config-\d+\.hcl|\.tfvars(\.json)?) line \d`)
	// OpenTofu describes a lock on Azure with the blob's URL, so another run's SAS token can be in an error. JSON escapes the "&".
	urlSignature = lazy.Regexp(`((?:[?&]|\\u0026)sig=)[\w%+/=]+`)
)

func withoutSignatures(line string) string {
	return urlSignature().ReplaceAllString(line, "${1}"+buildlog.Mask)
}

// output reads one run's stdout and stderr as they arrive.
type output struct {
	stdout, stderr             *buildlog.Lines
	stdoutFilter, stderrFilter stateFilter
	// display is nil unless the command is visible.
	display *display
	// isJSON is set if the user's -json makes each line of stdout a message.
	isJSON bool

	// The supervisor reads these two during the run: the engine has reported a first interrupt, and a second.
	interrupted, gaveUp atomic.Bool

	progress Progress
	// spoke is set once stdout has shown more than the wait for a lock.
	spoke, inOutputs bool
	// unlockFailed is for Terraform 0.13, which says so on stdout and still exits 0, and for -json.
	unlockFailed bool
	// diagnostics and dumped are the errors and the unsaved state of a run with -json.
	diagnostics []diagnose.Diagnostic
	dumped      string

	held         strings.Builder
	inValuesFile bool
}

func (e *Engine) newOutput(c command) *output {
	o := &output{isJSON: c.env.Flags(c.name).Bool("json", false)}
	o.stdoutFilter.next, o.stderrFilter.next = o.stdoutLine, o.stderrLine
	o.stdout = &buildlog.Lines{Each: o.stdoutFilter.line}
	o.stderr = &buildlog.Lines{Each: o.stderrFilter.line}
	if e.Features.DumpsStateOnStderr { // what looks like a state on stdout is then one of the user's outputs
		o.stdout.Each = o.stdoutLine
	}
	if c.visible {
		o.display = newDisplay(e.Log.Stream(), c.capture)
	}
	return o
}

// longLine is longer than any line that tells of the engine's progress.
const longLine = 1 << 20

// Write takes stdout. terraform-exec writes it a line at a time, and so holds a large
// output whole. Such a line goes straight to the display, which makes no copy of it.
func (o *output) Write(line []byte) (int, error) {
	mayBeState := o.stdoutFilter.inState || bytes.HasPrefix(line, []byte("{"))
	if len(line) < longLine || o.display == nil || o.isJSON || mayBeState {
		return o.stdout.Write(line)
	}
	o.stdoutFilter.flush()
	o.spoke = true
	o.display.longLine(line)
	return len(line), nil
}

// jsonMessage is a line of stdout under -json. Its text is the line that people would otherwise see.
type jsonMessage struct {
	Text       string `json:"@message"`
	Type       string
	Diagnostic *struct {
		tfjson.Diagnostic
		Address string
	}
	State json.RawMessage
}

func (o *output) stdoutLine(line string) {
	var message jsonMessage
	switch {
	case !o.isJSON || json.Unmarshal([]byte(line), &message) != nil:
		o.readText(line)
	case message.State != nil:
		o.dumped = string(message.State)
		return
	case message.Diagnostic != nil:
		o.readDiagnostic(message.Diagnostic.Diagnostic, message.Diagnostic.Address)
		line = withoutSignatures(line)
	case message.Type != "version":
		firstLine, _, _ := strings.Cut(strings.TrimSpace(message.Text), "\n")
		o.readText(firstLine)
	}
	if o.display != nil {
		o.display.line(line)
	}
}

func (o *output) readText(line string) {
	// A false alarm is harmless here: it costs a look at the lock.
	o.unlockFailed = o.unlockFailed || strings.HasSuffix(line, "Error releasing the state lock!")
	// After its summary the engine prints the user's outputs, which can hold any text.
	o.inOutputs = o.inOutputs || o.progress.summary != "" && line == "Outputs:"
	if o.inOutputs {
		return
	}
	if line == "Interrupt received." {
		o.interrupted.Store(true)
	}
	o.spoke = o.spoke || line != "" && !noise().MatchString(line)
	o.progress.read(line)
}

func (o *output) readDiagnostic(d tfjson.Diagnostic, address string) {
	if d.Severity != tfjson.DiagnosticSeverityError {
		return
	}
	o.diagnostics = append(o.diagnostics, diagnose.Diagnostic{Title: d.Summary, Detail: withoutSignatures(d.Detail), Located: address != "" || d.Range != nil})
	o.unlockFailed = o.unlockFailed || d.Summary == "Error releasing the state lock"
}

func (o *output) stderrLine(line string) {
	if strings.HasPrefix(line, "Two interrupts received") {
		o.gaveUp.Store(true)
	}
	line = withoutSignatures(colourCode().ReplaceAllString(line, ""))
	// A visible command runs with -no-color, so a frame in its errors is part of what a provisioner printed.
	if o.display == nil {
		line = errorFrame().ReplaceAllString(line, "")
	}
	if strings.HasPrefix(line, "  on ") {
		o.inValuesFile = valuesFile().MatchString(line)
	}
	if !o.inValuesFile || !quotedLine().MatchString(line) {
		o.held.WriteString(line + "\n")
	}
}

func (o *output) close() {
	o.stdout.Flush()
	o.stderr.Flush()
	o.stdoutFilter.flush()
	o.stderrFilter.flush()
	if o.display != nil {
		o.display.close()
	}
}

func (o *output) errorText() string { return strings.TrimSpace(o.held.String()) }

// printedState returns the state that a failed run printed, or "". Other text
// can look like a state too, so it counts only if the engine says that it could not save.
func (o *output) printedState(failure *diagnose.Failure) string {
	if o.dumped != "" || !failure.MayHaveFailedToSave() {
		return o.dumped
	}
	return cmp.Or(o.stdoutFilter.state.String(), o.stderrFilter.state.String())
}
