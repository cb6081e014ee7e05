package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

var (
	banner       = lazy.Regexp(`(?s)!+ \w+ CRASH !+\s.*?CRASH !+\s*`)
	panicLine    = lazy.Regexp(`(?m)^(?:panic: |fatal error: |SIG[A-Z]+: ).*$`)
	frame        = lazy.Regexp(`(?m)^(\S+)\(.*\)\n\s+\S*?([^/\s]+\.(?:go|s):\d+)`)
	runtimeFrame = lazy.Regexp(`^(runtime[./]|panic$|syscall\.|sync\.|internal/|os/signal\.)|logging\.PanicHandler`)
	goroutine    = lazy.Regexp(`(?m)^goroutine \d+ `)
	traceLine    = lazy.Regexp(`^(\s.*|\S+\(.*\)|goroutine \d.*|created by .*|[a-z0-9]+ +0x[0-9a-f]+|)$`)

	pluginError = lazy.Regexp(`^(` + pluginTitle + `|` + oldPluginTitle + `)(\n|$)`)
	pluginName  = lazy.Regexp(`Stack trace from the terraform-provider-([a-z0-9-]+)(?:_v([0-9][^_\s]*))?`)
	// Without a trace, the resource or provider block that was being served is the only clue.
	pluginUser       = lazy.Regexp(`provider\["[^"]+/([a-z0-9-]+)"\]|in (?:resource|data) "([a-z0-9]+)[_"]`)
	resourceProvider = lazy.Regexp(`^(?:module\.[\w-]+(?:\[.*?\])?\.)*([a-z0-9]*)`)
)

// crashed reports whether the engine crashed. Its banner proves nothing, since
// Terraform 0.13 prints that whenever a provider or a provisioner says "panic:".
func (f *Failure) crashed() bool {
	if f.Interrupted { // the signal and the status may be the abort's doing
		return f.Status > 1 && goroutine().MatchString(f.Output)
	}
	// With 126 and 127, a wrapper script says that it could not start the engine.
	return f.Signal != 0 || f.Status > 1 && f.Status != 126 && f.Status != 127
}

var resourceOfError = lazy.Regexp(`(?m)^ *with (\S.*),$`)

// crashFollowsOtherErrors recognises a provider's crash where its error may also be a line of an
// earlier one. A real crash leaves an object unfinished that none of the other errors accounts for.
func (f *Failure) crashFollowsOtherErrors() bool {
	unaccounted := map[string]bool{}
	for _, address := range f.Unfinished {
		unaccounted[address] = true
	}
	var saysCrash bool
	var nameless int
	for _, d := range f.Diagnostics() {
		isCrash := slices.ContainsFunc(titleRules, func(r titleRule) bool { return r.kind == ProviderCrash && r.matches(d) })
		resource := resourceOfError().FindStringSubmatch(d.Detail)
		switch {
		case isCrash:
			saysCrash = true
		case resource != nil:
			delete(unaccounted, resource[1])
		default: // it may be about any one of them
			nameless++
		}
	}
	return saysCrash && len(unaccounted) > nameless
}

// HasTrace reports whether the engine or a provider crashed and printed a stack trace.
func (f *Failure) HasTrace() bool {
	kind := f.Kind()
	return (kind == EngineCrash || kind == ProviderCrash) && goroutine().MatchString(f.Output)
}

// crashReport returns the part of the output that is about the crash. What a
// provider or a provisioner says in another error can look the same.
func (f *Failure) crashReport() string {
	banners := banner().FindAllStringIndex(f.Output, -1)
	if f.crashed() && len(banners) > 0 { // the engine exits straight after its own
		return f.Output[banners[len(banners)-1][1]:]
	}
	for _, title := range titleStart().FindAllStringIndex(f.Output, -1) {
		if !pluginError().MatchString(f.Output[title[1]:]) {
			return f.Output[:title[0]]
		}
	}
	return f.Output
}

// traceDetails picks the lines of a crash that a bug report needs.
func traceDetails(f *Failure, s Situation) []string {
	report := f.crashReport()
	message := panicLine().FindString(report)
	if message == "" && f.crashed() && banner().MatchString(f.Output) { // older engines leave out "panic: "
		message, _, _ = strings.Cut(report, "\n")
	}
	var details []string
	if message != "" {
		details = append(details, "message  "+clip(message))
	} else if f.Signal != 0 {
		details = append(details, "signal   "+f.Signal.String())
	}
	for _, match := range frame().FindAllStringSubmatch(report, -1) {
		if !runtimeFrame().MatchString(match[1]) {
			details = append(details, fmt.Sprintf("in       %s (%s)", match[1], match[2]))
			break
		}
	}
	if s.TraceFile != "" {
		details = append(details, "trace    "+s.TraceFile)
	}
	return details
}

func clip(line string) string {
	if runes := []rune(line); len(runes) > 200 {
		return string(runes[:200]) + "…"
	}
	return line
}

func explainEngineCrash(f *Failure, s Situation) *Problem {
	advice := "This is a fault in the engine. Pin another release with `engine_version`, and report the trace to its makers."
	if strings.Contains(f.crashReport(), "value is marked, so must be unmarked first") {
		advice = "Terraform 1.6.0 is known to panic like this on sensitive values. Pin another release with `engine_version`, such as \"1.6.6\"."
	}
	return &Problem{Summary: fmt.Sprintf("%s crashed during %s", f.Engine, f.Command), Details: traceDetails(f, s), Advice: advice}
}

func explainProviderCrash(f *Failure, s Situation) *Problem {
	who := "a provider"
	if name, release := crashedProvider(f, s); name != "" {
		who = strings.TrimSpace("the provider " + name + " " + cmp.Or(release, s.Providers[name]))
	}
	details := traceDetails(f, s)
	if !strings.Contains(f.Output, "goroutine ") {
		details = append([]string{"It left no trace, so it was probably killed, perhaps for using too much memory."}, details...)
	}
	return &Problem{
		Summary: fmt.Sprintf("%s crashed during %s, under %s", who, f.Command, f.Engine),
		Details: details,
		Advice: "Pin another release of the provider in required_providers, or of the engine with `engine_version`.\n" +
			"An object that it was creating may exist without being in the state.",
	}
}

// crashedProvider goes by the best clue there is. Only a trace gives the release.
func crashedProvider(f *Failure, s Situation) (name, release string) {
	report := f.crashReport()
	if match := pluginName().FindStringSubmatch(report); match != nil {
		return match[1], match[2]
	}
	if match := pluginUser().FindStringSubmatch(report); match != nil {
		return match[1] + match[2], ""
	}
	if len(f.Unfinished) == 1 {
		return resourceProvider().FindStringSubmatch(f.Unfinished[0])[1], ""
	}
	if len(s.Providers) == 1 {
		return slices.Collect(maps.Keys(s.Providers))[0], ""
	}
	return "", ""
}

// ForLog returns what the log shows of the engine's output: all of it, except
// the bulk of a crash's trace and anything about the content of a damaged state.
func (f *Failure) ForLog() string {
	switch f.Kind() {
	case CorruptState:
		return ""
	case EngineCrash, ProviderCrash:
		report := f.crashReport()
		output := strings.Replace(f.Output, report, shortenTrace(report), 1)
		return strings.TrimSpace(banner().ReplaceAllString(output, ""))
	default:
		return strings.TrimSpace(f.Output)
	}
}

func shortenTrace(report string) string {
	const shown = 12
	start := goroutine().FindStringIndex(report)
	if start == nil {
		return report
	}
	lines := strings.Split(report[start[0]:], "\n")
	end := 0
	for end < len(lines) && traceLine().MatchString(lines[end]) {
		end++
	}
	if end > shown {
		lines = slices.Replace(lines, shown, end, fmt.Sprintf("[%d more lines of trace]\n", end-shown))
	}
	return report[:start[0]] + strings.Join(lines, "\n")
}
