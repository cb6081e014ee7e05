// Package vars gathers a put's variables from the pipeline and from files,
// checks them against the module's declarations, and writes them as files for
// the engine. It also reads the other files that users write by hand or by
// script: import files and name files. No message of this package holds a value.
package vars

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"terraform-resource/pkg/internal/diagnose"
)

// Input is everything that decides a put's variables.
type Input struct {
	// BuildDir and ModuleDir are absolute. The user's paths start at BuildDir.
	BuildDir, ModuleDir string
	// OutDir is a private directory for the generated files.
	OutDir string
	// OpenTofu makes .tofu files count.
	OpenTofu bool
	// Remote says that the backend (remote, cloud) holds variables of its own,
	// so none can be called missing.
	Remote bool
	// Env is the engine's whole environment.
	Env map[string]string
	// Feedback holds the earlier outputs in `storage` mode. Those that the
	// module does not declare as variables are dropped.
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
	module := readDeclarations(in.ModuleDir, in.OpenTofu)
	report := &report{strict: in.Strict}
	sources := gather(in, module, report)
	prepared := Prepared{Secrets: secrets(module, sources)}

	final := finalValues(in, sources)
	unsure := module.partial || setsVariables(in.Env) || slices.ContainsFunc(sources, (*source).isUnparsed)
	for _, name := range slices.Sorted(maps.Keys(final)) {
		checkVariable(final[name], module, unsure, report)
	}
	var unset []string
	if !unsure && !in.Remote {
		unset = module.unset(in, final)
	}
	reportUnset(in, unset, module, sources, report)

	prepared.Differences = report.texts(difference)
	var err error
	if prepared.Warnings, err = report.conclude(); err != nil {
		return prepared, err
	}
	prepared.Files, err = writeFiles(in.OutDir, sources, final)
	return prepared, err
}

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

// reportUnset reports the files that could not be read or, failing those, the
// unset variables: a file that is not there is the likelier cause.
func reportUnset(in Input, unset []string, module declarations, sources []*source, report *report) {
	explained := false
	for _, from := range sources {
		switch {
		case from.err == nil:
		case in.Only != nil && len(unset) == 0 && from.isAbsent():
			report.add(notice, from.err.Error()+"; the saved plan is applied without it")
		default:
			report.unreadable(from.err)
			explained = true
		}
	}
	if explained && in.Only == nil {
		return
	}
	for _, name := range unset {
		variable := module.variables[name]
		report.add(fault, fmt.Sprintf("%s: `%s` is missing, expected %s; the variable has no default",
			place(relative(in.BuildDir, variable.file), variable.line), name, typeName(variable.typ)))
	}
}

// checkUndeclared speaks up only about a near miss. Var files are often shared
// between modules, and the engine warns of undeclared variables itself.
func checkUndeclared(a assignment, module declarations, report *report) {
	if a.from.kind == fromEnv {
		return
	}
	if meant := diagnose.Suggest(a.key, slices.Collect(maps.Keys(module.variables))); meant != "" {
		report.add(doubt, fmt.Sprintf("%s: `%s` is not a variable of the module, did you mean `%s`?", place(a.from.name, a.line), a.key, meant))
	}
}
