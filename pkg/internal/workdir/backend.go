package workdir

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/store/backend"
	"terraform-resource/pkg/internal/toolchain"
	"terraform-resource/pkg/internal/vars"
)

// FindBackend returns where a put's state is, with all that the module's own block and
// `backend_config_files` say. From here on, the put is like one that has it all in `backend_config`.
func FindBackend(ctx context.Context, tools Tools, buildDir string, settings config.Settings, workspace string) (config.State, error) {
	state := settings.State
	if state.Whole() {
		return state, nil
	}
	if len(tools.Env.BackendFlags()) > 0 {
		return state, &diagnose.Problem{
			Summary: "-backend-config in TF_CLI_ARGS* would move the state to where get and check cannot follow",
			Advice:  "Put its files under `backend_config_files`, and its settings under `backend_config`.",
		}
	}
	var layers []map[string]json.RawMessage
	for _, file := range state.BackendFiles {
		layer, err := vars.ReadBackendFile(buildDir, file)
		if err != nil {
			return state, err
		}
		layers = append(layers, layer)
	}
	layers = append(layers, state.BackendConfig)
	state.BackendConfig = config.Merged(layers...)

	if state.InModule() {
		source, err := Open(tools, buildDir, settings.Root, config.Change{})
		if err != nil {
			return state, err
		}
		defer source.Close()
		block, err := source.backendBlock(ctx, state.BackendConfig, workspace)
		if err != nil {
			return state, err
		}
		layers = append(layers, block.Settings)
		state.BackendType, state.BackendConfig = block.Type, config.Merged(block.Settings, state.BackendConfig)
	}
	for _, layer := range layers { // a credential that another replaces may still be valid
		tools.Log.Secret(config.State{BackendConfig: layer}.BackendSecrets()...)
	}
	tools.Log.Secret(state.BackendSecrets()...)
	warnOfOverriddenFiles(tools, state, layers[:len(state.BackendFiles)])
	if faults := state.BackendFaults(); len(faults) > 0 {
		return state, &diagnose.Problem{Summary: "cannot use the backend of " + settings.TerraformSource, Details: faults}
	}
	return state, nil
}

// backendBlock returns the module's block. It computes settings only if those of the pipeline do not replace them.
func (s *Source) backendBlock(ctx context.Context, replaced map[string]json.RawMessage, workspace string) (*module.Backend, error) {
	m := s.load(module.Terraform)
	if !slices.Equal(module.Files(s.Path, module.Terraform), module.Files(s.Path, module.OpenTofu)) {
		var err error
		if _, m, err = s.chooseRelease(ctx); err != nil {
			return nil, err
		}
	}
	block, err := m.Backend()
	if block == nil && err == nil {
		err = m.SyntaxFault()
	}
	switch {
	case err != nil:
		return nil, &diagnose.Problem{Summary: "cannot read the backend block of " + s.root.TerraformSource, Details: []string{err.Error()}, Err: err}
	case block == nil:
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("%s has no backend block, and `backend_type` is missing, so the state would vanish with the container", s.root.TerraformSource),
			Advice:  "Check that `terraform_source` names a root module. Give that a `backend` or `cloud` block,\nor set `backend_type` and `backend_config` under `source`.",
		}
	}
	computed := slices.DeleteFunc(block.Computed, func(name string) bool { return replaced[name] != nil })
	if len(computed) == 0 {
		return block, nil
	}
	settings, err := s.compute(ctx, m, block, computed, workspace)
	block.Settings = config.Merged(block.Settings, settings)
	return block, err
}

// compute has OpenTofu evaluate the named settings of a block, which refer to variables, locals or functions.
func (s *Source) compute(ctx context.Context, m *module.Module, block *module.Backend, names []string, workspace string) (map[string]json.RawMessage, error) {
	release, _, err := s.chooseRelease(ctx)
	if err != nil {
		return nil, err
	}
	if release.Kind != toolchain.OpenTofu || !release.Features().EarlyVariables {
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("in the backend block of %s, `%s` is not a constant, which %s does not allow", block.File, names[0], release),
			Advice:  "Set it in `backend_config`. If the module is for OpenTofu 1.8 or later, set `engine: opentofu`.",
		}
	}
	configuration, variables := m.ComputedBackend(block, names)
	if len(variables) > 0 {
		if err := s.requireSameVariableFlags(block); err != nil {
			return nil, err
		}
	}
	setup := s.setup(release)
	setup.Env = setup.Env.Without("TF_DATA_DIR", "TF_ENCRYPTION")
	if setup.EarlyVarFiles, err = s.varFilesOf(m, variables, nil); err != nil {
		return nil, err
	}
	dir, err := backend.Access{Disk: s.Disk, BuildDir: s.BuildDir, ModuleDir: s.Path}.MirrorWithVariables()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "backend.tf"), configuration, 0o600); err != nil {
		return nil, err
	}
	e, err := engine.New(setup, dir)
	if err != nil {
		return nil, err
	}
	if err := e.Preselect(workspace); err != nil { // a setting may use terraform.workspace
		return nil, err
	}
	text, err := e.Evaluate(ctx, "local."+module.BackendLocal)
	var settings map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(text, &settings)
	}
	if err != nil {
		return nil, fmt.Errorf("computing `%s` in the backend block of %s: %w", strings.Join(names, "`, `"), block.File, err)
	}
	if shown := (backend.Definition{Type: block.Type, Settings: settings}).Locator(environ.Of(nil)); s.Log.Redact(shown) != shown {
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("the backend block of %s puts a secret into a setting that versions show to everyone who can see the pipeline", block.File),
			Details: []string{shown},
			Advice:  "If the value is no secret, take `sensitive` off its variable, or give the whole setting in `backend_config`.",
		}
	}
	return settings, nil
}

// requireSameVariableFlags keeps one stage's values from being applied to another's state. A block is computed with
// the variables of init. The engine would notice others by itself, but it sees only the block that we have computed.
func (s *Source) requireSameVariableFlags(block *module.Backend) error {
	variablesOf := func(command string) []string { return s.Env.Flags(command).Named("var", "var-file").Words() }
	for _, command := range []string{"apply", "plan", "destroy", "refresh", "import"} {
		if !slices.Equal(variablesOf(command), variablesOf("init")) {
			return &diagnose.Problem{
				Summary: fmt.Sprintf("TF_CLI_ARGS_init and TF_CLI_ARGS_%s give different variables, and the backend block of %s depends on variables", command, block.File),
				Advice:  "The put could apply one set of values to the state of another. Give them in `vars` or `var_files`.",
			}
		}
	}
	return nil
}

// warnOfOverriddenBackend tells of a slip that would build a second copy of all that the module's own state holds.
func (s *Source) warnOfOverriddenBackend(m *module.Module) {
	block, _ := m.Backend() // a faulty one is the engine's to report
	if block == nil {
		return
	}
	if overridden := describeOverrides(s.state, backend.Definition{Type: block.Type, Settings: block.Settings}); overridden != "" {
		s.Log.Warnf("the pipeline overrides the %s backend in %s, which has %s.\n"+
			"A run without the pipeline's settings uses that other state, and this put does not see what it holds.", block.Type, block.File, overridden)
	}
}

// warnOfOverriddenFiles tells of a file that was meant to choose the state, and lost to `backend_config`.
// files holds the settings of each of `backend_config_files`.
func warnOfOverriddenFiles(tools Tools, state config.State, files []map[string]json.RawMessage) {
	named := backend.Definition{Type: state.BackendType, Settings: config.Merged(files...)}
	if overridden := describeOverrides(state, named); overridden != "" {
		tools.Log.Warnf("`backend_config` overrides `backend_config_files`, which have %s.\n"+
			"This put does not use the state that they name. If it should, stop this build and take that setting out of `backend_config`.", overridden)
	}
}

// describeOverrides lists the settings by which named says where its state is, and which the put has otherwise.
func describeOverrides(state config.State, named backend.Definition) string {
	location := named.Location()
	var settings []string
	for _, name := range backend.Of(state).Overrides(named) {
		settings = append(settings, fmt.Sprintf("%s = %q", name, location[name]))
	}
	return strings.Join(settings, ", ")
}
