package resource

import (
	"maps"
	"os"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
	"terraform-resource/pkg/internal/vars"
)

// variables checks and writes the variables that only lets through; nil means all.
func (p *put) variables(only func(name string) bool) (vars.Prepared, error) {
	dir, err := os.MkdirTemp(p.around.TempDir, "vars-")
	if err != nil {
		return vars.Prepared{}, err
	}
	input := vars.Input{
		BuildDir: p.buildDir, Module: p.module, OutDir: dir,
		Remote: definition(p.Settings).Hosted(), Env: environ.Of(p.env), Strict: p.StrictVars, Only: only,
		SourceVars: p.SourceVars, ParamsVars: p.ParamsVars, VarFiles: p.VarFiles, FromFiles: p.VarsFromFiles,
	}
	if p.Storage != nil {
		input.Feedback = p.start.OutputValues()
	}
	prepared, err := vars.Prepare(input)
	p.log.Secret(prepared.Secrets...)
	return prepared, err
}

// named returns var files that hold just these variables.
func (p *put) named(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	prepared, err := p.variables(func(name string) bool { return slices.Contains(names, name) })
	return prepared.Files, err
}

// prepareEarlyVariables serves what an engine evaluates before it plans: module
// sources, and the encryption settings without which no state can be read.
func (p *put) prepareEarlyVariables(kind toolchain.Kind) (err error) {
	if p.around.EarlyVarFiles, err = p.named(p.module.EarlyVariables()); err != nil {
		// The full check finds the same faults, together with all the others.
		if _, whole := p.variables(nil); whole != nil && !p.PlanRun {
			return whole
		}
		return err
	}
	if kind == toolchain.OpenTofu {
		p.around.Encryption = p.module.Encryption()
	}
	if p.engine != nil {
		p.engine.EarlyVarFiles = p.around.EarlyVarFiles
	}
	return nil
}

// notInPlan names the variables that must be given again to apply a plan file.
func (p *put) notInPlan() []string {
	names := p.module.EphemeralVariables()
	if p.engine.OpenTofu() {
		names = append(names, p.module.EarlyVariables()...)
	}
	return names
}

func (p *put) prepareVariables() error {
	prepared, err := p.variables(nil)
	p.warn(prepared.Warnings)
	p.varFiles, p.differences = prepared.Files, prepared.Differences
	return err
}

// besidePlan returns the var files for applying a plan that this put has just made.
func (p *put) besidePlan() ([]string, error) {
	if p.engine.ComparesVariables() {
		return p.varFiles, nil
	}
	return p.named(p.notInPlan())
}

// preparePlanVariables withholds every variable that the saved plan has fixed.
func (p *put) preparePlanVariables(stored *saved.Plan) (err error) {
	again := p.notInPlan()
	_, _ = p.variables(func(string) bool { return true }) // only to learn what to mask
	if p.againFiles, err = p.named(again); err != nil {
		return err
	}
	again = append(again, p.module.EarlyVariables()...)
	if err := p.overrideAutoLoaded(stored, again); err != nil {
		return err
	}
	p.fullEnv = maps.Clone(p.env)
	maps.DeleteFunc(p.env, func(name, _ string) bool {
		variable, isVariable := strings.CutPrefix(name, "TF_VAR_")
		return isVariable && !slices.Contains(again, variable)
	})
	return nil
}

// overrideAutoLoaded repeats the plan's values for the variables in
// terraform.tfvars and its kin, since no flag keeps an engine from loading those.
func (p *put) overrideAutoLoaded(stored *saved.Plan, except []string) error {
	names, err := vars.AutoLoaded(p.buildDir, p.module)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(except, name) })
	if len(names) == 0 || !p.engine.ComparesVariables() || !stored.HasJSON() {
		return nil
	}
	planJSON := storedJSON(stored)
	defer planJSON.Close()
	values, err := plan.Variables(planJSON, names)
	if err != nil {
		return err
	}
	file := p.tempFile("planned.tfvars.json")
	p.againFiles = append(p.againFiles, file)
	return os.WriteFile(file, state.JSON(values), 0o600)
}

// restoreVariables undoes preparePlanVariables, for a run that has no plan.
func (p *put) restoreVariables() error {
	for name, value := range p.fullEnv {
		if strings.HasPrefix(name, "TF_VAR_") {
			p.env[name] = value
		}
	}
	return p.prepareVariables()
}
