package workdir

import (
	"context"
	"io"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
)

var modeOf = map[config.Action]engine.Mode{config.ActionDestroy: engine.Destroy, config.ActionRefresh: engine.RefreshOnly}

// Operation returns the engine's work for a change.
func Operation(change config.Change, varFiles []string) engine.Operation {
	return engine.Operation{
		Mode: modeOf[change.Action], VarFiles: varFiles,
		Targets: change.Targets, Replace: change.Replace, Refresh: change.Refresh, Parallelism: change.Parallelism,
	}
}

// Plan is a plan on disk.
type Plan struct {
	File, JSONFile string
	Summary        plan.Summary
}

// Plan makes a plan. The run fails if one of the checks refuses it.
func (r *Root) Plan(ctx context.Context, op engine.Operation, checks plan.Checks) (Plan, engine.Result) {
	defer r.Log.Phase("Plan")()
	made := Plan{File: r.Disk.Path("tfplan"), JSONFile: r.Disk.Path("tfplan.json")}
	changes, run := r.engine.WritePlan(ctx, op, made.File)
	if run.Err != nil {
		return made, run
	}
	var err error
	if made.Summary, err = r.summarize(ctx, made); err != nil {
		return made, run.Ending(err)
	}
	made.Summary.IsDestroy = made.Summary.IsDestroy || op.Mode == engine.Destroy
	made.Summary.HasChanges = made.Summary.HasChanges || changes && !r.engine.Features.OutputChangesInJSON
	return made, run.Ending(checks.Run(made.Summary))
}

// summarize fills the plan's JSON file, and reads it.
func (r *Root) summarize(ctx context.Context, p Plan) (plan.Summary, error) {
	if err := files.Write(p.JSONFile, files.Private, func(w io.Writer) error { return r.engine.ShowJSON(ctx, p.File, w) }); err != nil {
		return plan.Summary{}, err
	}
	planJSON, err := files.Open(p.JSONFile)
	if err != nil {
		return plan.Summary{}, err
	}
	defer planJSON.Close()
	planFile, err := files.Open(p.File)
	if err != nil {
		return plan.Summary{}, err
	}
	defer planFile.Close()
	summary, err := plan.Summarize(planJSON)
	// Only the plan file tells, and -destroy may have come from TF_CLI_ARGS*.
	summary.IsDestroy = saved.IsDestroy(planFile, planFile.Size())
	return summary, err
}

var phaseOf = map[engine.Mode]string{engine.Normal: "Apply", engine.Destroy: "Destroy", engine.RefreshOnly: "Refresh"}

// maxReplans bounds how often rivals may get in between a checked plan and its apply.
const maxReplans = 20

// Apply makes a change in one engine run. If there are checks, it plans to a file for them, and applies that file.
func (r *Root) Apply(ctx context.Context, change config.Change, variables Variables, checks plan.Checks) engine.Result {
	op := Operation(change, variables.Files)
	if len(checks) == 0 {
		defer r.Log.Phase(phaseOf[op.Mode])()
		return r.engine.Apply(ctx, op)
	}

	op.Immediate, op.Ephemeral = true, r.module.EphemeralVariables()
	applying := op
	var err error
	if applying.VarFiles, err = r.besideFreshPlan(variables); err != nil {
		return engine.Result{Err: err}
	}
	var all engine.Result
	for attempt := 1; ; attempt++ {
		made, planning := r.Plan(ctx, op, checks)
		if all = all.Then(planning); all.Err != nil {
			return all
		}
		done := r.Log.Phase(phaseOf[op.Mode])
		all = all.Then(r.engine.ApplyPlan(ctx, applying, made.File))
		done()
		// The lock is free between the two runs, so a rival can make the plan stale.
		stale := diagnose.KindOf(all.Err) == diagnose.StalePlan && !all.Progress.Began && all.Unsaved == nil
		if !stale || attempt == maxReplans {
			return all
		}
		r.Log.Printf("Another run wrote the state after this plan; planning again.")
	}
}
