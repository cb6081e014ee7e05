package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

// MaxNesting is how deep a value of vars or backend_config may be nested.
const MaxNesting = 100

// Request is what Concourse sent.
type Request struct {
	Source, Params json.RawMessage
	Version        Version
}

// Version holds those fields of a version that can be malformed.
type Version struct{ EnvName, Serial, LastModified string }

// Decoded is a request as it was understood. It is filled in as far as
// possible even when there is an error, so that its secrets can be masked.
type Decoded struct {
	Settings
	Warnings []string
	// source is Settings before params were merged in.
	source Settings
}

// SourceProtect returns `protect` as it stands under source, even if params replaces it.
func (d Decoded) SourceProtect() []string { return d.source.change.Protect }

// Decode merges source with params and validates the result, reporting every
// fault at once. For a put, paths are anchored at buildDir and checked.
func Decode(verb Verb, request Request, buildDir string) (Decoded, error) {
	var d Decoded
	s := &d.Settings
	r := &report{verb: verb, origin: map[string]string{}}

	sourceKeys := keys(s, rawMap(&s.SourceVars))
	for _, k := range sourceKeys {
		if raw := []byte(k.byDefault); json.Valid(raw) {
			k.value.decode(r, k.name, raw)
		}
	}
	r.section("source", request.Source, sourceKeys, inSource)
	d.source = *s
	d.source.Env, d.source.RegistryTokens = maps.Clone(s.Env), maps.Clone(s.RegistryTokens) // params merge into these

	switch verb {
	case Get:
		s.change.Action = ActionApply // a default for puts says nothing about this get
		r.section("params", request.Params, keys(s, rawMap(&s.ParamsVars)), inGet)
	case Put:
		r.section("params", request.Params, keys(s, rawMap(&s.ParamsVars)), inPut)
		r.preferParamsName(s)
		s.anchorPaths(buildDir)
	case Check:
	}

	r.validate(s, request.Version, buildDir)
	d.Warnings = r.warnings
	return d, r.problem(buildDir)
}

// preferParamsName lets a name in params win over a default under source, whichever keys they use.
func (r *report) preferParamsName(s *Settings) {
	if (r.inParams("env_name") || r.inParams("generate_random_name") && s.GenerateRandomName) && !r.inParams("env_name_file") {
		s.EnvNameFile = ""
	}
	if r.inParams("env_name") && !r.inParams("generate_random_name") {
		s.GenerateRandomName = false
	}
}

// report collects what is wrong with a request.
type report struct {
	verb     Verb
	faults   []string
	warnings []string
	// origin maps a key to the path where it was last set.
	origin map[string]string
	// missingPath is set when a path was not found in the build directory.
	missingPath bool
}

func (r *report) fault(path, format string, args ...any) {
	r.faults = append(r.faults, path+" "+fmt.Sprintf(format, args...))
}

func (r *report) wrongType(path, expected string, raw json.RawMessage) {
	r.fault(path, "must be %s, not %s", expected, kindOf(raw))
}

// at returns a key's path as the user wrote it.
func (r *report) at(name string) string {
	if path, ok := r.origin[name]; ok {
		return path
	}
	return name
}

func (r *report) inParams(name string) bool { return strings.HasPrefix(r.at(name), "params.") }

func (r *report) given(name string) bool { return r.origin[name] != "" }

func (r *report) problem(buildDir string) error {
	if len(r.faults) == 0 {
		return nil
	}
	problem := &diagnose.Problem{Summary: "the request is not valid", Details: r.faults, Advice: "The keys are listed in docs/reference.md."}
	if r.missingPath {
		problem.Advice = MountedInputs(buildDir)
	}
	return problem
}

func (r *report) section(name string, raw json.RawMessage, known []key, where place) {
	if raw = bytes.TrimSpace(raw); !unset(raw) {
		r.record(name, r.object(name, raw), known, where)
	}
}

// unset reports whether a value counts as not written. A ((variable)) that is empty arrives as "".
func unset(raw json.RawMessage) bool {
	return len(raw) == 0 || string(raw) == "null" || string(raw) == `""`
}

func (r *report) record(path string, entries map[string]json.RawMessage, known []key, where place) {
	written := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		i := slices.IndexFunc(known, func(k key) bool { return strings.EqualFold(k.name, name) })
		switch {
		case i < 0:
			r.unknown(path+"."+name, name, known)
		case r.verb == Put && known[i].traits&neverBlank != 0 && string(entries[name]) == `""`:
			r.fault(path+"."+name, "is empty, which would lift its limit; remove the key or fill it in")
		case unset(entries[name]):
		case known[i].place&where == 0:
			r.warnings = append(r.warnings, fmt.Sprintf("%s.%s is ignored here; it belongs under %s", path, name, known[i].place))
		case written[known[i].name] != "":
			r.fault(path+"."+name, "is also set as %s; keep one", written[known[i].name])
		default:
			written[known[i].name] = name
		}
	}
	for _, k := range known {
		if name, ok := written[k.name]; ok {
			r.origin[k.name] = path + "." + name
			k.value.decode(r, path+"."+name, entries[name])
		} else if k.traits&required != 0 {
			r.fault(path+"."+k.name, "is missing")
		}
	}
}

func (r *report) unknown(path, name string, known []key) {
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = k.name
	}
	guess := diagnose.Suggest(name, names)
	if i := slices.Index(names, guess); i >= 0 && r.verb == Put && known[i].traits&limiting != 0 {
		r.fault(path, "is not a key%s That key limits what a put does, so this put will not run without it.", didYouMean(guess))
		return
	}
	r.warnings = append(r.warnings, path+" is not a key and is ignored"+didYouMean(guess))
}

func didYouMean(guess string) string {
	if guess == "" {
		return ""
	}
	return "; did you mean `" + guess + "`?"
}

func (p place) String() string {
	var names []string
	for i, name := range []string{"source", "a put's params", "get_params"} {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// nesting returns the depth of valid JSON.
func nesting(raw json.RawMessage) int {
	depth, deepest := 0, 0
	for decoder := json.NewDecoder(bytes.NewReader(raw)); ; {
		decoder.UseNumber()
		token, err := decoder.Token()
		switch {
		case err != nil:
			return deepest
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
			deepest = max(deepest, depth)
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
}
