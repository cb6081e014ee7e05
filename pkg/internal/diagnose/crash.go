package diagnose

import (
	"fmt"
	"strings"

	"terraform-resource/internal/lazy"
)

var (
	panicLine = lazy.Regexp(`(?m)^(?:panic: |fatal error: |SIG[A-Z]+: ).*$`)
	// After its banner the engine prints the panic's value, with or without "panic: ".
	afterBanner  = lazy.Regexp(`(?s)CRASH !+\s.*?CRASH !+\s+([^\n]+)`)
	frame        = lazy.Regexp(`(?m)^(\S+)\(.*\)\n\s+\S*?([^/\s]+\.(?:go|s):\d+)`)
	runtimeFrame = lazy.Regexp(`^(runtime[./]|panic$|syscall\.|sync\.|internal/|os/signal\.)|logging\.PanicHandler`)
	pluginName   = lazy.Regexp(`Stack trace from the terraform-provider-([a-z0-9-]+)(?:_v([0-9][^_\s]*))?`)
	// Without a trace, the resource or provider block that was being served is the only clue.
	pluginUser       = lazy.Regexp(`provider\["[^"]+/([a-z0-9-]+)"\]|in (?:resource|data) "([a-z0-9]+)[_"]`)
	resourceProvider = lazy.Regexp(`^(?:module\.[\w-]+(?:\[.*?\])?\.)*([a-z0-9]*)`)
)

// trace picks the lines of a crash that a bug report needs.
func trace(f *Failure, s Situation) []string {
	var details []string
	if message := panicLine().FindString(f.Output); message != "" {
		details = append(details, "message  "+clip(message))
	} else if match := afterBanner().FindStringSubmatch(f.Output); match != nil {
		details = append(details, "message  "+clip(match[1]))
	} else if f.Signal != 0 {
		details = append(details, "signal   "+f.Signal.String())
	}
	for _, match := range frame().FindAllStringSubmatch(f.Output, -1) {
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

func explainEngineCrash(f *Failure, s Situation) Problem {
	advice := "This is a fault in the engine. Pin another release with `engine_version`, and report the trace to its makers."
	if strings.Contains(f.Output, "value is marked, so must be unmarked first") {
		advice = "Terraform 1.6.0 is known to panic like this on sensitive values. Pin another release with `engine_version`, such as \"1.6.6\"."
	}
	return Problem{Summary: fmt.Sprintf("%s crashed during %s", f.Engine, f.Command), Details: trace(f, s), Advice: advice}
}

func explainProviderCrash(f *Failure, s Situation) Problem {
	name, release := "", ""
	if match := pluginName().FindStringSubmatch(f.Output); match != nil {
		name, release = match[1], match[2]
	} else if match := pluginUser().FindStringSubmatch(f.flat()); match != nil {
		name = match[1] + match[2]
	} else if len(f.Unfinished) == 1 {
		name = resourceProvider().FindStringSubmatch(f.Unfinished[0])[1]
	} else if len(s.Providers) == 1 {
		for name = range s.Providers {
			break
		}
	}
	if release == "" {
		release = s.Providers[name]
	}
	who := "a provider"
	if name != "" {
		who = strings.TrimSpace("the provider " + name + " " + release)
	}
	details := trace(f, s)
	if !strings.Contains(f.Output, "goroutine ") {
		details = append([]string{"It left no trace, so it was probably killed, perhaps for using too much memory."}, details...)
	}
	return Problem{
		Summary: fmt.Sprintf("%s crashed during %s, under %s", who, f.Command, f.Engine),
		Details: details,
		Advice: "Pin another release of the provider in required_providers, or of the engine with `engine_version`.\n" +
			"An object that it was creating may exist without being in the state.",
	}
}

// traceLines is how much of a stack trace the log shows.
const traceLines = 12

var (
	goroutines = lazy.Regexp(`(?m)^goroutine \d+ `)
	banner     = lazy.Regexp(`(?s)!+ \w+ CRASH !+\s.*?CRASH !+\s*`)
	traceLine  = lazy.Regexp(`^(\s.*|\S+\(.*\)|goroutine \d.*|created by .*|[a-z0-9]+ +0x[0-9a-f]+|)$`)
)

// ForLog returns what the log shows of the engine's output: all of it, except
// the bulk of a stack trace and anything about the content of a damaged state.
func (f *Failure) ForLog() string {
	if f.Kind() == CorruptState {
		return ""
	}
	output := banner().ReplaceAllString(f.Output, "")
	start := goroutines().FindStringIndex(output)
	if start == nil {
		return strings.TrimSpace(output)
	}
	lines := strings.Split(output[start[0]:], "\n")
	end := 0
	for end < len(lines) && traceLine().MatchString(lines[end]) {
		end++
	}
	if end > traceLines {
		lines = append(append(lines[:traceLines:traceLines], fmt.Sprintf("[%d more lines of trace]", end-traceLines)), lines[end:]...)
	}
	return strings.TrimSpace(output[:start[0]] + strings.Join(lines, "\n"))
}
