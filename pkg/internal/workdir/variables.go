package workdir

import (
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/vars"
)

// Variables are a put's variables, checked and written to private files.
type Variables struct {
	// Files hold them all.
	Files []string
	// Differences describe the values that the predecessor read otherwise.
	Differences []string

	// fedBack is the state whose outputs are among them, or nil.
	fedBack *state.Snapshot
}

// Variables prepares all variables. fedBack is the state whose outputs count as variables, or nil.
func (d *Dir) Variables(fedBack *state.Snapshot) (Variables, error) {
	prepared, err := d.prepareVariables(d.module, fedBack, nil)
	for _, warning := range prepared.Warnings {
		d.Log.Warnf("%s", warning)
	}
	return Variables{Files: prepared.Files, Differences: prepared.Differences, fedBack: fedBack}, err
}

// prepareVariables checks and writes the variables that only lets through; nil means all. It masks their secrets.
func (s *Source) prepareVariables(m *module.Module, fedBack *state.Snapshot, only func(name string) bool) (vars.Prepared, error) {
	dir, err := os.MkdirTemp(s.Disk.TempDir, "vars-")
	if err != nil {
		return vars.Prepared{}, err
	}
	prepared, err := vars.Prepare(vars.Input{
		BuildDir: s.BuildDir, Module: m, OutDir: dir, Env: s.Env, Only: only,
		Remote: backend.Of(s.state).Hosted(), Strict: s.root.StrictVars, Feedback: fedBack.OutputValues(),
		SourceVars: s.root.SourceVars, ParamsVars: s.root.ParamsVars, VarFiles: s.root.VarFiles, FromFiles: s.root.VarsFromFiles,
	})
	s.Log.Secret(prepared.Secrets...)
	return prepared, err
}

// varFilesOf returns var files that hold just the named variables.
func (s *Source) varFilesOf(m *module.Module, names []string, fedBack *state.Snapshot) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	prepared, err := s.prepareVariables(m, fedBack, func(name string) bool { return slices.Contains(names, name) })
	return prepared.Files, err
}

// earlyVarFiles hold what an engine evaluates before it plans: for module sources, and for the encryption settings that open the state.
func (s *Source) earlyVarFiles(m *module.Module) ([]string, error) {
	return s.varFilesOf(m, m.EarlyVariables(), nil)
}

// notInPlan names the variables that must be given again to apply a plan file.
func (d *Dir) notInPlan() []string {
	if d.Engine.Features.EarlyVariablesBesidePlan {
		return slices.Concat(d.module.EphemeralVariables(), d.module.EarlyVariables())
	}
	return d.module.EphemeralVariables()
}

// besideFreshPlan returns the var files for applying a plan that this put has just made.
func (d *Dir) besideFreshPlan(variables Variables) ([]string, error) {
	if d.Engine.Features.ComparesVariables {
		return variables.Files, nil
	}
	return d.varFilesOf(d.module, d.notInPlan(), variables.fedBack)
}

// BesideSavedPlan returns the var files for applying a saved plan, which has fixed most variables.
func (d *Dir) BesideSavedPlan(stored *saved.Plan, fedBack *state.Snapshot) ([]string, error) {
	_, _ = d.prepareVariables(d.module, fedBack, func(string) bool { return true }) // only to learn what to mask
	files, err := d.varFilesOf(d.module, d.notInPlan(), fedBack)
	if err != nil {
		return nil, err
	}
	autoLoaded, err := vars.AutoLoaded(d.BuildDir, d.module)
	if err != nil {
		return nil, err
	}
	if !stored.HasJSON() {
		return files, nil
	}
	planJSON := stored.JSON()
	defer planJSON.Close()
	planned, err := d.plannedVariables(planJSON)
	if err != nil {
		return nil, err
	}
	// No flag keeps an engine from loading terraform.tfvars and its kin. One that
	// compares them with the plan must therefore be given the plan's values on top.
	fixed := map[string]json.RawMessage{}
	for _, name := range slices.DeleteFunc(autoLoaded, d.givenAgain()) {
		if value, isPlanned := planned[name]; isPlanned {
			fixed[name] = value
		}
	}
	if len(fixed) == 0 || !d.Engine.Features.ComparesVariables {
		return files, nil
	}
	file := d.Disk.Path("planned.tfvars.json")
	return append(files, file), os.WriteFile(file, state.JSON(fixed), 0o600)
}

// plannedVariables returns the values in a plan, and masks the secrets among them, which the request need not repeat.
func (d *Dir) plannedVariables(planJSON io.Reader) (map[string]json.RawMessage, error) {
	values, err := plan.Variables(planJSON)
	d.Log.Secret(vars.PlannedSecrets(d.module, values)...)
	return values, err
}

// givenAgain returns a test of whether a variable must reach the put that applies a saved plan.
func (d *Dir) givenAgain() func(variable string) bool {
	names := slices.Concat(d.notInPlan(), d.module.EarlyVariables())
	return func(variable string) bool { return slices.Contains(names, variable) }
}

// withoutFixedVariables returns e without the TF_VAR_* that a saved plan has fixed, since their values may have changed.
func (d *Dir) withoutFixedVariables(e *engine.Engine) *engine.Engine {
	givenAgain := d.givenAgain()
	return e.WithEnv(e.Env.WithoutFunc(func(name string) bool {
		variable, isVariable := strings.CutPrefix(name, "TF_VAR_")
		return isVariable && !givenAgain(variable)
	}))
}
