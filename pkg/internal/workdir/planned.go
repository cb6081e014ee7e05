package workdir

import (
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/vars"
)

// fixedValues are the values that a plan has fixed, by variable.
type fixedValues = map[string]json.RawMessage

// SavedVariables are the variables of a put that applies a saved plan: the plan's own, and the request's for the rest.
func (d *Dir) SavedVariables(stored *saved.Plan, fedBack *state.Snapshot) (variables Variables, err error) {
	var fixed fixedValues
	if stored.HasJSON() { // the predecessor saved some plans without
		planJSON := stored.JSON()
		defer planJSON.Close()
		if fixed, err = d.readFixedValues(planJSON); err != nil {
			return variables, err
		}
	}
	requested := d.unfixedVarFiles(fixed, fedBack)
	if names := vars.Unplanned(d.variableInput(d.module, fedBack), fixed); len(names) > 0 {
		d.Log.Warnf("these variables differ from the plan's, and the plan's values are applied:\n  %s", strings.Join(names, "\n  "))
	}
	given, err := d.varFilesOf(d.module, d.givenAgain(), fedBack)
	if err != nil {
		return variables, err
	}
	if variables.Files, err = d.withValues(slices.Concat(requested, given), fixed); err != nil {
		return variables, err
	}
	variables.BesidePlan, err = d.withOverrides(given, fixed)
	return variables, err
}

// unfixedVarFiles hold the request's values for the variables that the module has gained since the plan. Init and
// a rollback may need them. The plan does not, so a fault in them is no error: the run that misses a value says so.
func (d *Dir) unfixedVarFiles(fixed fixedValues, fedBack *state.Snapshot) []string {
	declared, _ := d.module.Variables()
	in := d.variableInput(d.module, fedBack)
	in.MayBeUnset = true
	in.Only = func(name string) bool { return declared[name] != nil && fixed[name] == nil }
	prepared, _ := d.prepareVariables(in)
	return prepared.Files
}

// withOverrides adds to the var files beside a plan what keeps auto-loaded files from contradicting it.
func (d *Dir) withOverrides(files []string, fixed fixedValues) ([]string, error) {
	overrides, err := vars.Overrides(d.BuildDir, d.module, fixed)
	if err != nil || !d.Engine.Features.ComparesAutoLoaded {
		return files, err
	}
	return d.withValues(files, overrides)
}

// withValues returns the var files followed by one that holds a plan's values.
func (d *Dir) withValues(files []string, values fixedValues) ([]string, error) {
	if len(values) == 0 {
		return files, nil
	}
	file, err := vars.WritePlanned(d.Disk.TempDir, values)
	return slices.Concat(files, []string{file}), err
}

// readFixedValues also masks the secrets among a plan's values, which the request need not repeat.
func (d *Dir) readFixedValues(planJSON io.Reader) (fixedValues, error) {
	values, err := plan.Variables(planJSON)
	d.Log.Secret(vars.PlannedSecrets(d.module, values)...)
	for _, name := range d.givenAgain() {
		delete(values, name)
	}
	return values, err
}

// fixedValuesOf is readFixedValues for a plan on disk.
func (d *Dir) fixedValuesOf(p Plan) (fixedValues, error) {
	planJSON, err := os.Open(p.JSONFile)
	if err != nil {
		return nil, err
	}
	defer planJSON.Close()
	return d.readFixedValues(planJSON)
}

// givenAgain names the variables that the apply of a plan takes from the request:
// those that a plan does not hold, and those without which it cannot be opened.
func (d *Dir) givenAgain() []string {
	return slices.Concat(d.module.EphemeralVariables(), d.module.EncryptionVariables())
}

// withoutFixedVariables returns e without the TF_VAR_* that a saved plan has fixed, since their values may have changed.
func (d *Dir) withoutFixedVariables(e *engine.Engine) *engine.Engine {
	givenAgain := d.givenAgain()
	return e.WithEnv(e.Env.WithoutFunc(func(name string) bool {
		variable, isVariable := strings.CutPrefix(name, "TF_VAR_")
		return isVariable && !slices.Contains(givenAgain, variable)
	}))
}

// withoutContradictions returns e without each TF_VAR_* whose text is not the plan's value. Provisioners may read the others.
func withoutContradictions(e *engine.Engine, fixed fixedValues) *engine.Engine {
	return e.WithEnv(e.Env.WithoutFunc(func(name string) bool {
		variable, isVariable := strings.CutPrefix(name, "TF_VAR_")
		if !isVariable || fixed[variable] == nil {
			return false
		}
		var planned any
		_ = json.Unmarshal(fixed[variable], &planned) // it has been decoded before
		return planned != e.Env.Get(name)
	}))
}
