package workdir

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/inputs"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
)

// Review is a plan that is to be saved, with what the put that applies it needs.
type Review struct {
	Plan
	// TextFile holds the engine's text for it, unredacted.
	TextFile string
	Inputs   plan.Inputs
}

// PlanForReview makes a plan, and learns which files it depends on.
func (r *Root) PlanForReview(ctx context.Context, op engine.Operation, checks plan.Checks, settings config.Settings) (Review, engine.Result) {
	watch, err := inputs.Watch(r.module, r.BuildDir, r.notInputs(settings))
	if err != nil {
		return Review{}, engine.Result{Err: err}
	}
	op.TextFile = r.Disk.Path("tfplan.txt")
	made, run := r.Plan(ctx, op, checks)
	if run.Err != nil {
		return Review{}, run
	}
	found, notices, err := watch.Finish(made.Summary)
	for _, notice := range notices {
		r.Log.Warnf("%s", notice)
	}
	return Review{Plan: made, TextFile: op.TextFile, Inputs: found}, run.Ending(err)
}

// notInputs lists the files that the pipeline names for its own ends. A
// variable's value is in the plan, and a key file may rotate between jobs.
func (r *Root) notInputs(settings config.Settings) []string {
	paths := slices.Concat(settings.VarFiles, settings.ImportFiles, slices.Collect(maps.Values(settings.VarsFromFiles)))
	if settings.EnvNameFile != "" {
		paths = append(paths, settings.EnvNameFile)
	}
	// The engine reads these, so they start at the module.
	var named []string
	for name, value := range settings.Env {
		if !strings.HasPrefix(name, "TF_VAR_") {
			named = append(named, filepath.SplitList(value)...)
		}
	}
	for _, raw := range settings.BackendConfig {
		var value string
		if json.Unmarshal(raw, &value) == nil {
			named = append(named, value)
		}
	}
	for _, path := range named {
		path = environ.Resolve(r.Path, path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths
}

// MatchInputs compares the files with those that were planned, and puts back what travels with the plan.
func (s *Source) MatchInputs(name string, unpacked saved.Unpacked, policy config.InputPolicy) error {
	if unpacked.Foreign {
		return nil
	}
	changes, err := inputs.Changes(s.BuildDir, s.Path, module.Dialect(unpacked.Engine), unpacked.Inputs)
	if err != nil {
		return err
	}
	var list []string
	for _, change := range changes {
		list = append(list, change.String())
	}
	switch {
	case len(changes) == 0:
	case policy == config.WarnOnChange:
		s.Log.Warnf("these inputs differ from the plan's, and are used as they are now:\n  %s", strings.Join(list, "\n  "))
	case policy == config.RestoreOnChange:
		if err := inputs.RestoreInputs(s.BuildDir, changes); err != nil {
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

// ApplySaved applies a saved plan, unless one of the checks refuses it. op's var files come from BesideSavedPlan.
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

func (r *Root) checkSaved(ctx context.Context, unpacked saved.Unpacked, checks plan.Checks) error {
	summarize := unpacked.Stored.Summarize
	if !unpacked.Stored.HasJSON() {
		summarize = func() (plan.Summary, error) { return r.showSaved(ctx, unpacked.File) }
	} else if len(checks) == 0 {
		return nil
	}
	summary, err := summarize()
	if err != nil {
		return err
	}
	return checks.Run(summary)
}

// showSaved asks the engine about a plan that was saved without its JSON form. That is also the only way to learn its secrets.
func (r *Root) showSaved(ctx context.Context, planFile string) (plan.Summary, error) {
	shown := Plan{File: planFile, JSONFile: r.Disk.Path("saved.json")}
	summary, err := r.summarize(ctx, shown)
	if err != nil {
		return summary, err
	}
	planJSON, err := os.Open(shown.JSONFile)
	if err != nil {
		return summary, err
	}
	defer planJSON.Close()
	_, err = r.plannedVariables(planJSON)
	return summary, err
}

// restoreGenerated is needed again after init, which empties the directories of the modules that it downloads.
func (r *Root) restoreGenerated(m saved.Manifest) error {
	if err := inputs.RestoreGenerated(r.BuildDir, r.Path, m.Inputs); err != nil {
		return err
	}
	return r.AddImportBlocks(m.ImportBlocks)
}
