package vars

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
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
	// withheld keeps an unparsed file from the engine.
	withheld bool
	// err says why the source cannot be used.
	err error
}

func (s *source) isUnparsed() bool { return s.unparsed != "" }
func (s *source) isAbsent() bool   { return errors.Is(s.err, fs.ErrNotExist) }

// gather reads every source, in rising precedence.
func gather(in Input, module declarations, report *report) []*source {
	feedback := maps.Clone(in.Feedback)
	maps.DeleteFunc(feedback, func(name string, _ json.RawMessage) bool { return module.variables[name] == nil && !module.partial })

	sources := append([]*source{environment(in.Env)}, autoFiles(in, report)...)
	sources = append(sources,
		jsonVars(fromOutputs, "the outputs of the last apply", feedback),
		jsonVars(fromData, "source.vars", in.SourceVars),
		jsonVars(fromData, "params.vars", in.ParamsVars))
	for _, path := range in.VarFiles {
		sources = append(sources, varFile(in, path, report))
	}
	for _, name := range slices.Sorted(maps.Keys(in.FromFiles)) {
		if from := valueFile(in.BuildDir, name, in.FromFiles[name]); from.err == nil || in.wants(name) {
			sources = append(sources, from)
		}
	}
	return sources
}

func environment(env map[string]string) *source {
	from := &source{kind: fromEnv, name: "env"}
	for key, text := range env {
		if name, ok := strings.CutPrefix(key, "TF_VAR_"); ok {
			value := &node{kind: kindComputed, text: text}
			if parsed := parseHCLValue(text); parsed != nil && (parsed.kind == kindList || parsed.kind == kindMap) {
				value.items = []*node{parsed}
			}
			from.entries = append(from.entries, entry{key: name, value: value})
		}
	}
	return from
}

var varFlag = lazy.Regexp(`(^|[\s"'])--?var(-file)?($|[=\s"'])`)

// setsVariables reports whether the environment adds -var or -var-file flags.
func setsVariables(env map[string]string) bool {
	for key, value := range env {
		if strings.HasPrefix(key, "TF_CLI_ARGS") && varFlag().MatchString(value) {
			return true
		}
	}
	return false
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

func varFile(in Input, path string, report *report) *source {
	// A saved plan takes only some variables, and an unparsed file cannot be split.
	from := &source{kind: fromData, name: path, withheld: in.Only != nil}
	data, err := readFile(in.BuildDir, path)
	if err == nil {
		err = from.parse(data, report)
	}
	if err != nil {
		from.err = inFile("var_files", path, err)
	}
	return from
}

// startsAsHCL matches `name =` after any comments, which no YAML map starts with.
var startsAsHCL = lazy.Regexp(`^(\s|#.*\n|//.*\n|/\*(?s:.*?)\*/)*[\pL_][\pL\pN_-]*[ \t]*=`)

// parse reads a var file. Its content can overrule its name.
func (s *source) parse(data []byte, report *report) error {
	typed, err := decode(data)
	if err != nil {
		return err
	}
	text := unixLines(typed)
	namedHCL := strings.EqualFold(filepath.Ext(s.name), ".tfvars")
	if namedHCL && !startsAsJSON(text) || startsAsHCL().MatchString(text) {
		s.entries, err = parseHCL(text + "\n") // a heredoc at the very end needs a line end
		if s.kind == fromData {
			s.kind = fromHCL
			markHeredocs(s.entries, typed)
		}
	} else {
		s.entries, err = parseMap(text)
	}
	if syntax := (*syntaxError)(nil); errors.As(err, &syntax) {
		s.unparsed = text
		report.add(doubt, fmt.Sprintf("%s: %s; the variables are left for the engine to check", place(s.name, syntax.line), syntax.text))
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
