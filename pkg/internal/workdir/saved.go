package workdir

import (
	"context"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/inputs"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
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
