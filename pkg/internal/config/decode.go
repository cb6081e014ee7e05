package config

import (
	"bytes"
	"encoding/json"
	"maps"
)

// maxNesting is how deep a value of vars or backend_config may be nested.
const maxNesting = 100

// Request is what Concourse sent.
type Request struct {
	Source, Params json.RawMessage
	Version        Version
}

// Version holds those fields of a version that can be malformed.
type Version struct{ EnvName, Serial, LastModified, Workspace string }

// Decoded is a request as it was understood. It is filled in as far as
// possible even when there is an error, so that its secrets can be masked.
type Decoded struct {
	Settings
	Warnings []string
	// source is Settings before params were merged in.
	source Settings
	report *report
}

// InParams reports whether a key stands under params.
func (d Decoded) InParams(name string) bool { return d.report.inParams(name) }

// SourceProtect returns `protect` as it stands under source, even if params replaces it.
func (d Decoded) SourceProtect() []string { return d.source.change.Protect }

// Source returns the settings without params, which is all that the check and the get after a put have.
func (d Decoded) Source() Settings { return d.source }

// Decode merges source with params and validates the result, reporting every
// fault at once. For a put, paths are anchored at buildDir and checked.
func Decode(verb Verb, request Request, buildDir string) (Decoded, error) {
	var d Decoded
	s := &d.Settings
	r := &report{verb: verb, origin: map[string]string{}, missed: map[string]string{}}

	d.report = r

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
		s.PlanName = ""               // and the version says which plan it is about
		r.section("params", request.Params, keys(s, rawMap(&s.ParamsVars)), inGet)
	case Put:
		r.section("params", request.Params, keys(s, rawMap(&s.ParamsVars)), inPut)
		r.preferParamsName(s)
		s.anchorPaths(buildDir)
	case Check:
	}

	if s.InModule() { // source holds what all roots share, such as credentials
		s.BackendConfig = Merged(d.source.BackendConfig, s.BackendConfig)
	}

	r.validate(s, request.Version, buildDir)
	if tidy, err := EnvName(d.source.EnvName); err == nil { // it is compared with the put's name, which is tidy
		d.source.EnvName = tidy
	}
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
