package workdir

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/inputs"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/secret"
)

// Review is a plan that is to be saved, with what the put that applies it needs.
type Review struct {
	Plan
	// TextFile holds the engine's text for it, unredacted.
	TextFile string
	Inputs   plan.Inputs
	// Checked has the results of plan_checks.
	Checked []plan.CheckResult
}

// PlanForReview makes a plan, and learns which files it depends on.
func (r *Root) PlanForReview(ctx context.Context, op engine.Operation, checks plan.Checks, settings config.Settings) (Review, engine.Result) {
	watch, err := inputs.Watch(r.module, r.BuildDir, inputs.Pipeline{Ignored: r.notInputs(settings), Globs: settings.PlanInputs})
	if err != nil {
		return Review{}, engine.Result{Err: err}
	}
	op.TextFile = r.Disk.Path("tfplan.txt")
	made, run := r.writePlan(ctx, op)
	if run.Err != nil {
		return Review{}, run
	}
	found, notices, err := watch.Finish(made.Summary)
	for _, notice := range notices {
		r.Log.Warnf("%s", notice)
	}
	if err != nil {
		return Review{}, run.Ending(err)
	}
	// The checks come last, since a file that one of them writes would pass for one that planning wrote.
	checked, err := checks.Run(ctx, made.reviewed())
	return Review{Plan: made, TextFile: op.TextFile, Inputs: found, Checked: checked}, run.Ending(err)
}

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

// ApplySaved applies a saved plan, unless one of the checks refuses it. op's var files are those of Variables.BesidePlan.
func (r *Root) ApplySaved(ctx context.Context, unpacked saved.Unpacked, op engine.Operation, checks plan.Checks) engine.Result {
	if err := r.checkSaved(ctx, unpacked, checks); err != nil {
		return engine.Result{Err: err}
	}
	if unpacked.Foreign { // it was made against a local state in another container
		op.StateFile = r.target.StateFile
	} else if err := r.restoreGenerated(unpacked.Manifest); err != nil {
		return engine.Result{Err: err}
	}

	defer r.Log.Phase("Apply the plan")()
	op.Ephemeral = r.module.EphemeralVariables()
	// The engine does not print the plan again, and Terraform does not count what it forgets.
	planned := engine.Result{Progress: engine.Progress{Forgotten: unpacked.Summary.Forget}}
	return planned.Then(r.withoutFixedVariables(r.engine).ApplyPlan(ctx, op, unpacked.File))
}

// checkSaved asks the engine what the plan file holds. The JSON that is stored beside it is covered
// by no checksum, so whoever may save plans could make that look harmless.
func (r *Root) checkSaved(ctx context.Context, unpacked saved.Unpacked, checks plan.Checks) (err error) {
	if len(checks) == 0 && unpacked.Stored.HasJSON() {
		return nil
	}
	shown := Plan{File: unpacked.File, JSONFile: r.Disk.Path("saved.json")}
	if shown.Summary, err = r.summarize(ctx, shown, nil); err != nil {
		return err
	}
	// For a plan that was saved without its JSON form, this is the only way to learn its secrets.
	if _, err := r.fixedValuesOf(shown); err != nil {
		return err
	}
	_, err = checks.Run(ctx, shown.reviewed())
	return err
}

// restoreGenerated is needed again after init, which empties the directories of the modules that it downloads.
func (r *Root) restoreGenerated(m saved.Manifest) error {
	if err := inputs.RestoreGenerated(r.BuildDir, r.Path, m.Inputs); err != nil {
		return err
	}
	return r.addImportBlocks(m.ImportBlocks)
}
