package workdir

import (
	"context"
	"io"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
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

func (p Plan) reviewed() plan.Reviewed {
	return plan.Reviewed{Summary: p.Summary, JSONFile: p.JSONFile}
}

// Plan makes a plan. The run fails if one of the checks refuses it.
func (r *Root) Plan(ctx context.Context, op engine.Operation, checks plan.Checks) (Plan, engine.Result) {
	made, run := r.writePlan(ctx, op)
	if run.Err != nil {
		return made, run
	}
	_, err := checks.Run(ctx, made.reviewed())
	return made, run.Ending(err)
}

func (r *Root) writePlan(ctx context.Context, op engine.Operation) (Plan, engine.Result) {
	defer r.Log.Phase("Plan")()
	made := Plan{File: r.Disk.Path("tfplan"), JSONFile: r.Disk.Path("tfplan.json")}
	changes, run := r.engine.WritePlan(ctx, op, made.File)
	if run.Err != nil {
		return made, run
	}
	var err error
	if made.Summary, err = r.summarize(ctx, made, r.engine.VariableFlags(op)); err != nil {
		return made, run.Ending(err)
	}
	made.Summary.IsDestroy = made.Summary.IsDestroy || op.Mode == engine.Destroy
	made.Summary.HasChanges = made.Summary.HasChanges || changes && !r.engine.Features.OutputChangesInJSON
	return made, run
}

// summarize fills the plan's JSON file, and reads it.
func (r *Root) summarize(ctx context.Context, p Plan, userVariables environ.Flags) (plan.Summary, error) {
	show := func(w io.Writer) error { return r.engine.ShowJSON(ctx, p.File, userVariables, w) }
	if err := files.Write(p.JSONFile, files.Private, show); err != nil {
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
	var all engine.Result
	for attempt := 1; ; attempt++ {
		made, planning := r.Plan(ctx, op, checks)
		if all = all.Then(planning); all.Err != nil {
			return all
		}
		done := r.Log.Phase(phaseOf[op.Mode])
		all = all.Then(r.applyFresh(ctx, op, made, variables))
		done()
		// The lock is free between the two runs, so a rival can make the plan stale.
		stale := diagnose.KindOf(all.Err) == diagnose.StalePlan && !all.Progress.Began && all.Unsaved == nil
		if !stale || attempt == maxReplans {
			return all
		}
		r.Log.Printf("Another run wrote the state after this plan; planning again.")
	}
}

// applyFresh applies the plan that this put has just made for op.
func (r *Root) applyFresh(ctx context.Context, op engine.Operation, made Plan, variables Variables) engine.Result {
	// A -var-file of the user's may hold an ephemeral variable. It must then be overridden just as it was in the plan.
	needsUserFiles := len(op.Ephemeral) > 0 && len(r.engine.VariableFlags(op).Named("var-file")) > 0
	if r.engine.Features.RepeatsVariables || needsUserFiles {
		op.RepeatVariables = true
		return r.engine.ApplyPlan(ctx, op, made.File)
	}
	op.VarFiles = variables.BesidePlan
	if !r.engine.Features.ComparesEnvironment {
		return r.engine.ApplyPlan(ctx, op, made.File)
	}
	fixed, err := r.fixedValuesOf(made)
	if err != nil {
		return engine.Result{Err: err}
	}
	if op.VarFiles, err = r.withOverrides(op.VarFiles, fixed); err != nil {
		return engine.Result{Err: err}
	}
	return withoutContradictions(r.engine, fixed).ApplyPlan(ctx, op, made.File)
}
