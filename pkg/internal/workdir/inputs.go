package workdir

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/inputs"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/secret"
)

// notInputs lists the files that the pipeline names for its own ends. A
// variable's value is in the plan, and a key file may rotate between jobs.
func (s *Source) notInputs(settings config.Settings) []string {
	paths := slices.Concat(settings.VarFiles, settings.BackendFiles, settings.ImportFiles, slices.Collect(maps.Values(settings.VarsFromFiles)))
	for _, nameFile := range []string{settings.EnvNameFile, settings.PlanNameFile} {
		if nameFile != "" {
			paths = append(paths, nameFile)
		}
	}
	// The engine reads these, so they start at the module.
	var named []string
	for name, value := range settings.Env {
		if !strings.HasPrefix(name, "TF_VAR_") && !namesScript(name, value) {
			named = append(named, filepath.SplitList(value)...)
		}
	}
	for _, backend := range []config.State{settings.State, settings.PlanBackend()} {
		for _, raw := range backend.BackendConfig {
			named = append(named, secret.Strings(secret.Decode(string(raw)))...)
		}
	}
	for _, flag := range s.Env.AllFlags().Named("backend-config", "var-file") {
		_, value, _ := strings.Cut(flag.Value, "=") // -backend-config takes a file or one setting
		named = append(named, flag.Value, value)
	}
	for _, path := range named {
		path = fspath.Resolve(s.Path, path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return append(paths, s.toolDirectories()...)
}

var scriptExtensions = []string{".sh", ".bash", ".py", ".rb", ".pl", ".js", ".ps1"}

// namesScript tells a variable that leads to code from one that leads to a key file. A program for *_ASKPASS holds a password.
func namesScript(variable, value string) bool {
	return slices.Contains(scriptExtensions, filepath.Ext(value)) && !strings.HasSuffix(variable, "ASKPASS")
}

// toolDirectories hold credentials, providers or a put's own files. Any other
// directory that `env` names, as PYTHONPATH does, may well hold scripts.
func (s *Source) toolDirectories() []string {
	dirs := []string{s.Disk.TempDir, s.Env.DataDir(s.Path)}
	for _, dir := range []string{s.root.PluginDir, s.Env.Get("TF_PLUGIN_CACHE_DIR"), s.Env.Get("AZURE_CONFIG_DIR"), s.Env.Get("CLOUDSDK_CONFIG")} {
		if dir != "" {
			dirs = append(dirs, fspath.Resolve(s.Path, dir))
		}
	}
	if s.root.ProviderMirror != "" {
		dirs = append(dirs, s.root.ProviderMirror)
	}
	return dirs
}

// MatchInputs compares the files with those that were planned, and puts back what travels with the plan.
func (s *Source) MatchInputs(name string, unpacked saved.Unpacked, task config.RunPlan, settings config.Settings) error {
	if unpacked.Foreign {
		return nil
	}
	found, err := inputs.Compare(s.BuildDir, s.Path, module.Dialect(unpacked.Engine), unpacked.Inputs, s.notInputs(settings))
	if err != nil {
		return err
	}
	s.warnOfOthers(found.Others)
	switch list := lines(found.Inputs); {
	case len(list) == 0:
	case task.OnChangedInputs == config.WarnOnChange:
		s.Log.Warnf("these inputs differ from the plan's, and are used as they are now:\n  %s", strings.Join(list, "\n  "))
	case task.OnChangedInputs == config.RestoreOnChange:
		if err := refuseRestoredPolicy(found.Inputs, task.PlanChecks); err != nil {
			return err
		}
		if err := inputs.RestoreInputs(s.BuildDir, found.Inputs); err != nil {
			return err
		}
		s.Log.Printf("Put back as they were when planned:\n  %s", strings.Join(list, "\n  "))
	default:
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan for %q no longer matches its inputs", name),
			Details: list,
			Advice:  saved.PlanAgain + ", or set `on_changed_inputs: restore`\nto apply with the files as they were when planned.",
		}
	}
	return inputs.RestoreGenerated(s.BuildDir, s.Path, unpacked.Inputs)
}

// refuseRestoredPolicy keeps a plan from being judged by the policy of its own day.
func refuseRestoredPolicy(changes []inputs.Change, checks []config.PlanCheck) error {
	var named []inputs.Change
	for _, change := range changes {
		if slices.ContainsFunc(checks, func(check config.PlanCheck) bool { return check.Names(change.Path) }) {
			named = append(named, change)
		}
	}
	if len(named) == 0 {
		return nil
	}
	return &diagnose.Problem{
		Summary: "`on_changed_inputs: restore` would put back files that `plan_checks` names",
		Details: lines(named),
		Advice:  saved.PlanAgain + ", or take the policy from an input of its own.",
	}
}

// mostOthersShown keeps a warning about a large merge from burying the apply.
const mostOthersShown = 100

func (s *Source) warnOfOthers(changes []inputs.Change) {
	if len(changes) == 0 {
		return
	}
	list := lines(changes)
	if len(list) > mostOthersShown {
		list = append(list[:mostOthersShown], fmt.Sprintf("and %d more", len(list)-mostOthersShown))
	}
	s.Log.Warnf("these other files have changed since the plan, and are left as they are now:\n  %s\n"+
		"If the apply uses one, name it in the `plan_inputs` of the put that plans, so that such a change stops the apply.", strings.Join(list, "\n  "))
}

func lines(changes []inputs.Change) []string {
	var list []string
	for _, change := range changes {
		list = append(list, change.String())
	}
	return list
}
