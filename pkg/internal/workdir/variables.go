package workdir

import (
	"context"
	"os"
	"slices"

	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/vars"
)

// Variables are a put's variables, checked and written to private files.
type Variables struct {
	// Files hold them all.
	Files []string
	// BesidePlan are the var files for the apply of a plan, which holds most values itself.
	BesidePlan []string
	// Differences describe the values that the predecessor read otherwise.
	Differences []string
}

// FedBack returns the state whose outputs count as variables, with only those outputs, or nil.
func (d *Dir) FedBack(ctx context.Context, states store.Store, name string) (*state.Snapshot, error) {
	earlier, err := states.FedBack(ctx, name)
	return vars.FedBack(d.module, earlier), err
}

// Variables prepares all variables. fedBack is the state whose outputs count as variables, or nil.
func (d *Dir) Variables(fedBack *state.Snapshot) (Variables, error) {
	prepared, err := d.prepareVariables(d.variableInput(d.module, fedBack))
	for _, warning := range prepared.Warnings {
		d.Log.Warnf("%s", warning)
	}
	if err != nil {
		return Variables{}, err
	}
	given, err := d.varFilesOf(d.module, d.givenAgain(), fedBack)
	return Variables{Files: prepared.Files, BesidePlan: given, Differences: prepared.Differences}, err
}

// With returns a Dir whose engine also gives the variables to the commands that do not plan.
// Which of them init needs can depend on modules that it has yet to download, so it gets them all.
func (d *Dir) With(variables Variables) *Dir {
	setup := d.Engine.Setup
	setup.EarlyVarFiles = variables.Files
	with := *d
	with.Engine = d.Engine.With(setup)
	return &with
}

// variableInput describes all the variables of the request.
func (s *Source) variableInput(m *module.Module, fedBack *state.Snapshot) vars.Input {
	return vars.Input{
		BuildDir: s.BuildDir, Module: m, Env: s.Env,
		MayBeUnset: backend.Of(s.state).Hosted(), Strict: s.root.StrictVars, Feedback: fedBack.OutputValues(),
		SourceVars: s.root.SourceVars, ParamsVars: s.root.ParamsVars, VarFiles: s.root.VarFiles, FromFiles: s.root.VarsFromFiles,
	}
}

// prepareVariables checks and writes variables. It masks the secrets, also of those that in.Only leaves out.
func (s *Source) prepareVariables(in vars.Input) (prepared vars.Prepared, err error) {
	if in.OutDir, err = os.MkdirTemp(s.Disk.TempDir, "vars-"); err != nil {
		return prepared, err
	}
	prepared, err = vars.Prepare(in)
	s.Log.Secret(prepared.Secrets...)
	return prepared, err
}

// varFilesOf returns var files that hold just the named variables.
func (s *Source) varFilesOf(m *module.Module, names []string, fedBack *state.Snapshot) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	in := s.variableInput(m, fedBack)
	in.Only = func(name string) bool { return slices.Contains(names, name) }
	prepared, err := s.prepareVariables(in)
	return prepared.Files, err
}

// encryptionVarFiles open the state and a saved plan. They are needed before
// the other variables are known, since those may come from either.
func (s *Source) encryptionVarFiles(m *module.Module) ([]string, error) {
	return s.varFilesOf(m, m.EncryptionVariables(), nil)
}
