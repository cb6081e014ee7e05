package config

import (
	"encoding/json"
	"fmt"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

// report collects what is wrong with a request.
type report struct {
	verb     Verb
	faults   []string
	warnings []string
	// origin maps a key to the path where it was last set.
	origin map[string]string
	// missed maps a key to the path where it was left empty or misspelt.
	missed map[string]string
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
