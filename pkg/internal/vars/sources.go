package vars

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/environ"
)

type sourceKind int

const (
	fromEnv      sourceKind = iota // the engine reads it itself
	fromAutoFile                   // likewise
	fromOutputs                    // passed on as JSON, and written by no user
	fromData                       // passed on as JSON
	fromHCL                        // passed on as it was written
)

// source is one place that sets variables.
type source struct {
	kind sourceKind
	// name is a path or a pipeline key, as the user writes it.
	name    string
	entries []entry
	// unparsed is the text of a file that is left for the engine to judge.
	unparsed string
	// err says why the source cannot be used.
	err error
}

func (s *source) isUnparsed() bool { return s.unparsed != "" }

// gather reads every source, in rising precedence.
func gather(in Input, report *report) []*source {
	return append(engineSources(in, report), passedSources(in, report)...)
}

// engineSources are those that the engine reads by itself, and that flags override.
func engineSources(in Input, report *report) []*source {
	return append([]*source{environment(in.Env)}, autoFiles(in.BuildDir, in.Module.Root.Path, in.VarFiles, report)...)
}

// passedSources are those that we pass as flags, which override the user's own flags.
func passedSources(in Input, report *report) []*source {
	sources := []*source{
		jsonVars(fromOutputs, "the outputs of the last apply", in.Feedback),
		jsonVars(fromData, "source.vars", in.SourceVars),
		jsonVars(fromData, "params.vars", in.ParamsVars),
	}
	for _, path := range in.VarFiles {
		sources = append(sources, varFile(in.BuildDir, path, report))
	}
	for _, name := range slices.Sorted(maps.Keys(in.FromFiles)) {
		if from := valueFile(in.BuildDir, name, in.FromFiles[name]); from.err == nil || in.wants(name) {
			sources = append(sources, from)
		}
	}
	return sources
}

// environment reads TF_VAR_*. The engine checks those values, so we take them apart only to mask them.
func environment(env environ.Environ) *source {
	from := &source{kind: fromEnv, name: "env"}
	for key, text := range env.All() {
		if name, ok := strings.CutPrefix(key, "TF_VAR_"); ok {
			from.entries = append(from.entries, textEntry(name, text))
		}
	}
	return from
}

// textEntry is a value that the engine reads as a string or as an expression, depending on the variable's type.
func textEntry(name, text string) entry {
	value := &node{kind: kindComputed, text: text}
	if parsed := parseHCLValue(text); parsed != nil && parsed.isCollection() {
		value.items = []*node{parsed}
	}
	return entry{key: name, value: value, isText: true}
}

// flagSources reads -var and -var-file in TF_CLI_ARGS*. They reach only some commands, so we read them
// only to mask and compare them, and to refuse a file that is still encrypted. Any other fault is the engine's to find.
func flagSources(in Input, flags environ.Flags, findings *report) []*source {
	var sources []*source
	for _, flag := range flags.Named("var", "var-file") {
		if flag.Name == "var" {
			name, text, _ := strings.Cut(flag.Value, "=")
			sources = append(sources, &source{name: "env.TF_CLI_ARGS*", entries: []entry{textEntry(name, text)}})
			continue
		}
		from := &source{name: flag.Value}
		text, err := readText(in.Module.Root.Path, flag.Value)
		if err == nil {
			err = from.parse(text, &report{})
		}
		if errors.Is(err, errEncrypted) {
			findings.unreadable(inFile("env.TF_CLI_ARGS*", flag.Value, err))
		}
		sources = append(sources, from)
	}
	return sources
}

// setsVariables reports whether the environment adds -var or -var-file flags to a command of ours.
func setsVariables(env environ.Environ) bool {
	return slices.ContainsFunc([]string{"init", "import", "plan", "apply", "destroy", "refresh"}, func(command string) bool {
		return len(env.Flags(command).Named("var", "var-file")) > 0
	})
}

func jsonVars(kind sourceKind, key string, values map[string]json.RawMessage) *source {
	from := &source{kind: kind, name: key}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value, err := parsePipelineValue(values[name])
		if err != nil {
			from.err = errors.Join(from.err, fmt.Errorf("%s: `%s`: %w", key, name, err))
			continue
		}
		from.entries = append(from.entries, entry{key: name, value: value})
	}
	return from
}

func varFile(buildDir, path string, report *report) *source {
	from := &source{kind: fromData, name: path}
	text, err := readText(buildDir, path)
	if err == nil {
		err = from.parse(text, report)
	}
	from.err = inFile("var_files", path, err)
	return from
}

var hclAssignment = lazy.Regexp(`^[\pL_][\pL\pN_-]*[ \t]*=`)

// startsAsHCL looks for `name =` after any comments, which no YAML map starts with.
// A regular expression would take seconds to skip megabytes of them.
func startsAsHCL(text string) bool {
	for {
		text = strings.TrimLeft(text, " \t\n\f\r")
		switch {
		case strings.HasPrefix(text, "#"), strings.HasPrefix(text, "//"):
			text = strings.TrimLeftFunc(text, func(c rune) bool { return c != '\n' && c != '\r' })
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[len("/*"):], "*/")
		default:
			return hclAssignment().MatchString(text)
		}
	}
}

// parse reads a var file. Its content can overrule its name.
func (s *source) parse(typed string, report *report) (err error) {
	text := unixLines(typed)
	namedHCL := strings.EqualFold(filepath.Ext(s.name), ".tfvars")
	if namedHCL && !startsAsJSON(text) || startsAsHCL(text) {
		s.entries, err = parseHCL(text)
		if s.kind == fromData {
			s.kind = fromHCL
			markHeredocs(s.entries, typed)
		}
	} else {
		s.entries, err = parseMap(text)
	}
	if syntax, ok := errors.AsType[*syntaxError](err); ok {
		s.unparsed = text
		report.add(suspicion, fmt.Sprintf("%s: %s; the variables are left for the engine to check", place(s.name, syntax.line), syntax.text))
		return nil
	}
	return err
}

func startsAsJSON(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

// valueFile reads one entry of vars_from_files. A single line loses its line
// end, which `echo` adds unasked. Longer texts keep theirs, which PEM needs.
func valueFile(buildDir, name, path string) *source {
	from := &source{kind: fromData, name: "vars_from_files"}
	text, err := readText(buildDir, path)
	if err != nil {
		from.err = inFile("vars_from_files."+name, path, err)
		return from
	}
	if line, rest, ended := strings.Cut(text, "\n"); ended && rest == "" {
		text = strings.TrimSuffix(line, "\r")
	}
	from.entries = []entry{{key: name, value: &node{kind: kindString, text: text}}}
	return from
}
