// Package vars gathers a put's variables from the pipeline and from files,
// checks them against the module's declarations, and writes them as files for
// the engine. It also reads the other files that users write by hand or by
// script: import files and name files. No message of this package holds a value.
package vars

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/state"
)

// Input is everything that decides a put's variables.
type Input struct {
	// BuildDir is absolute. The user's paths start there.
	BuildDir string
	Module   *module.Module
	// OutDir is a private directory for the generated files.
	OutDir string
	// MayBeUnset says that no variable can be called missing, as when the backend (remote, cloud) holds some of its own.
	MayBeUnset bool
	// Env is the engine's whole environment.
	Env environ.Environ
	// Feedback holds the earlier outputs in `storage` mode, as FedBack has chosen them.
	Feedback map[string]json.RawMessage
	// SourceVars and ParamsVars are the two `vars` keys.
	SourceVars, ParamsVars map[string]json.RawMessage
	// VarFiles is `var_files`.
	VarFiles []string
	// FromFiles is `vars_from_files`.
	FromFiles map[string]string
	// Strict makes duplicate keys and dropped attributes errors.
	Strict bool
	// Only, unless nil, limits what is checked and passed on. A missing file is
	// then an error only if a required variable is left without a value.
	Only func(name string) bool
}

// FedBack drops the outputs that the module does not declare as variables, so that a put does not hold on to a large one.
func FedBack(m *module.Module, earlier *state.Snapshot) *state.Snapshot {
	declared, complete := m.Variables()
	return earlier.WithOutputs(func(name string) bool { return !complete || declared[name] != nil })
}

func (in Input) wants(name string) bool { return in.Only == nil || in.Only(name) }

// Prepared is what the engine and the build log need.
type Prepared struct {
	// Files are to be passed as -var-file, in this order.
	Files []string
	// Secrets are the values to mask, overridden ones included.
	Secrets []string
	// Warnings are to be shown. They do not repeat what the error lists.
	Warnings []string
	// Differences are the warnings about values that reach the module, and that
	// the predecessor read otherwise. Each starts with its file and line.
	Differences []string
}

// Prepare checks the variables and writes them to in.OutDir. Faults in the input
// come as one *diagnose.Problem, beside which Secrets and Warnings still hold.
func Prepare(in Input) (Prepared, error) {
	declared, complete := in.Module.Variables()
	report := &report{strict: in.Strict}
	sources := gather(in, report)
	prepared := Prepared{Secrets: secrets(declared, slices.Concat(sources, flagSources(in, in.Env.AllFlags(), report)))}

	final := finalValues(in, sources)
	// A declaration or a value that we cannot see may put right what looks wrong to us.
	unsure := !complete || setsVariables(in.Env) || slices.ContainsFunc(sources, (*source).isUnparsed)
	mismatch := fault
	if unsure {
		mismatch = suspicion
	}
	names := diagnose.NewSuggester(slices.Collect(maps.Keys(declared)))
	for _, name := range slices.Sorted(maps.Keys(final)) {
		checkVariable(final[name], declared, names, mismatch, report)
	}
	var unset []string
	if !unsure && !in.MayBeUnset {
		unset = findUnset(in, declared, final)
	}
	reportUnset(in, unset, sources, report)

	prepared.Differences = report.texts(difference)
	var err error
	prepared.Warnings, err = report.conclude()
	if err == nil {
		prepared.Files, err = writeFiles(in, sources, final)
	}
	return prepared, err
}

// declarations are the root module's variables, by name.
type declarations = map[string]*module.Variable

// assignment is one value for one variable.
type assignment struct {
	entry
	from *source
}

// finalValues picks the value that the engine will use for each variable. The
// engine never looks at an overridden value, so neither do the checks.
func finalValues(in Input, sources []*source) map[string]assignment {
	final := map[string]assignment{}
	for _, from := range sources {
		for _, e := range from.entries {
			if in.wants(e.key) {
				final[e.key] = assignment{e, from}
			}
		}
	}
	return final
}

// findUnset describes the required variables that have no value.
func findUnset(in Input, declared declarations, final map[string]assignment) []string {
	var unset []string
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		variable := declared[name]
		if _, set := final[name]; !set && in.wants(name) && len(variable.Defaults) == 0 {
			unset = append(unset, fmt.Sprintf("%s: `%s` is missing, expected %s; the variable has no default",
				place(shown(in.BuildDir, variable.File), variable.Line), name, typeName(variable.Type)))
		}
	}
	return unset
}

// reportUnset reports the files that could not be read or, failing those, the
// unset variables: a file that is not there is the likelier cause.
func reportUnset(in Input, unset []string, sources []*source, report *report) {
	explained := false
	for _, from := range sources {
		switch {
		case from.err == nil:
		case in.Only != nil && len(unset) == 0 && errors.Is(from.err, fs.ErrNotExist):
			report.add(notice, from.err.Error()+"; the saved plan is applied without it")
		default:
			report.unreadable(from.err)
			explained = true
		}
	}
	if explained && in.Only == nil {
		return
	}
	for _, finding := range unset {
		report.add(fault, finding)
	}
}
