package engine

import (
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/buildlog"
)

var (
	// Indented lines are parts of a diff, which can hold any text.
	changing   = lazy.Regexp(`^\S.*: (Creating|Modifying|Destroying)\.\.\.( \[.*)?$|^\{.*"action":"(create|update|delete|replace)".*"type":"apply_start"`)
	progress   = lazy.Regexp(`^(\S.*?): (?:(?:Creating|Modifying|Destroying)\.\.\.|\w+ (complete) after)`)
	finished   = lazy.Regexp(`^(?:Apply|Destroy) complete! Resources: (.*)\.$`)
	debugLine  = lazy.Regexp(`^(\{"@|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d)`)
	decoration = lazy.Regexp(`^(\x1b\[[0-9;]*m)*[│╷╵](\x1b\[[0-9;]*m)* ?|\x1b\[[0-9;]*m`)
	quotedLine = lazy.Regexp(`^ +\d+:( |$)`)
	// The engine quotes the line that it refuses, and in these files that line is a value.
	valuesFile = lazy.Regexp(`(backend_config-\d+\.hcl|\.tfvars(\.json)?) line \d`)
	noise      = lazy.Regexp(`^(Acquiring|Releasing) state lock\.|^Initializing (the backend|provider plugins found in the state)\.\.\.$|has been successfully initialized!$|^\* \S+: version = `)
)

// boilerplate lists advice for a person at a terminal, by the start of its first line and of its last.
var boilerplate = [][2]string{
	{"Successfully configured the backend", "use this backend unless"},
	{"Terraform has created a lock file", "you run \"terraform init\""},
	{"OpenTofu has created a lock file", "you run \"tofu init\""},
	{"Warning: Incomplete lock file information", "(where "},
	{"The following providers do not have any version constraints", "in your configuration, with"},
}

// longestBoilerplate ends the skipping if an engine rewords a last line.
const longestBoilerplate = 30

// output watches one run's stdout and stderr.
type output struct {
	out, err buildlog.Lines
	live     *buildlog.Stream // nil unless the command is visible
	debug    *buildlog.Stream // nil unless TF_LOG asks for it
	capture  io.Writer

	interrupted atomic.Bool
	began       bool
	unfinished  []string
	// counts is the engine's own summary of an apply.
	counts string
	// dump is the state, which the engine prints when it can save it nowhere.
	dump string
	// dumpLabelled is set if the engine itself called it a dump.
	dumpLabelled bool
	held         strings.Builder

	skipped                     []string // the boilerplate so far
	skipUntil                   string
	afterBlank                  bool
	inDebug, inPrivate, failing bool // stderr
}

func (e *Engine) newOutput(c command, debug bool) *output {
	o := &output{capture: c.capture, afterBlank: true}
	o.out.Each, o.err.Each = o.stdoutLine, o.stderrLine
	if c.visible {
		o.live = e.Log.Stream()
		if debug {
			o.debug = e.Log.Stream()
		}
	}
	return o
}

func (o *output) stdout() io.Writer { return &o.out }
func (o *output) stderr() io.Writer { return &o.err }

func (o *output) stdoutLine(line string) {
	if line == "Interrupt received." || strings.HasPrefix(line, `{"@level":"info","@message":"\nInterrupt received.`) {
		o.interrupted.Store(true)
	}
	if o.live == nil {
		return
	}
	o.began = o.began || changing().MatchString(line)
	if match := progress().FindStringSubmatch(line); match != nil && match[2] == "" {
		o.unfinished = append(o.unfinished, match[1])
	} else if match != nil {
		o.unfinished = slices.DeleteFunc(o.unfinished, func(address string) bool { return address == match[1] })
	}
	if match := finished().FindStringSubmatch(line); match != nil {
		o.counts = match[1]
	}

	blank := strings.TrimSpace(line) == ""
	if o.inBoilerplate(line) || noise().MatchString(line) || line == "" && o.afterBlank {
		return
	}
	o.afterBlank = blank
	o.live.Line(line)
	if o.capture != nil {
		_, _ = io.WriteString(o.capture, line+"\n") // a buffer
	}
}

// inBoilerplate reports whether a line belongs to boilerplate. What turns out not to be is shown after all.
func (o *output) inBoilerplate(line string) bool {
	for _, text := range boilerplate {
		if o.skipUntil == "" && strings.HasPrefix(line, text[0]) {
			o.skipUntil = text[1]
		}
	}
	if o.skipUntil == "" {
		return false
	}
	o.skipped = append(o.skipped, line)
	if strings.HasPrefix(line, o.skipUntil) {
		o.skipped, o.skipUntil = nil, ""
	} else if len(o.skipped) == longestBoilerplate {
		o.showSkipped()
	}
	return true
}

func (o *output) showSkipped() {
	for _, line := range o.skipped {
		o.live.Line(line)
	}
	o.skipped, o.skipUntil = nil, ""
}

func (o *output) stderrLine(line string) {
	line = decoration().ReplaceAllString(line, "")
	if o.debug != nil {
		o.failing = o.failing || strings.HasPrefix(line, "Error")
		continues := o.inDebug && line != "" && !strings.HasPrefix(line, "Error") && !strings.HasPrefix(line, "panic") || o.inDebug && !o.failing && line == ""
		if o.inDebug = debugLine().MatchString(line) || continues; o.inDebug {
			o.debug.Line(line)
			return
		}
	}
	if strings.HasPrefix(line, "  on ") {
		o.inPrivate = valuesFile().MatchString(line)
	}
	if !o.inPrivate || !quotedLine().MatchString(line) {
		o.held.WriteString(line + "\n")
	}
}

func (o *output) close() {
	o.out.Flush()
	o.err.Flush()
	o.showSkipped()
	for _, stream := range []*buildlog.Stream{o.live, o.debug} {
		if stream != nil {
			stream.Close()
		}
	}
}

func (o *output) errors() string { return strings.TrimSpace(o.held.String()) }
