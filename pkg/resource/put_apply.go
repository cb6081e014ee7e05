package resource

import (
	"context"
	"io"
	"os"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
)

func (p *put) operation() engine.Operation {
	return engine.Operation{
		Mode:     map[config.Action]engine.Mode{config.Destroy: engine.Destroy, config.Refresh: engine.RefreshOnly}[p.Action],
		VarFiles: p.varFiles, Targets: p.Targets, Replace: p.Replace, Refresh: p.Refresh, Parallelism: p.Parallelism,
	}
}

// planned is a plan on disk.
type planned struct {
	file, json string
	summary    plan.Summary
}

func (p *put) plan(ctx context.Context, op engine.Operation) (result planned, err error) {
	defer p.log.Phase("Plan")()
	result = planned{file: p.tempFile("tfplan"), json: p.tempFile("tfplan.json")}
	var changes bool
	if changes, err = p.engine.WritePlan(ctx, op, result.file); err != nil {
		return result, err
	}
	if result.summary, err = p.summarize(ctx, result.file, result.json); err != nil {
		return result, err
	}
	// The JSON of Terraform 0.13 cannot show a change to outputs alone.
	result.summary.HasChanges = result.summary.HasChanges || changes && !p.engine.AtLeast("0.14")
	result.summary.IsDestroy, err = p.isDestroy(op, result.file)
	return result, err
}

// isDestroy also asks the plan file, because -destroy may have come from TF_CLI_ARGS*.
func (p *put) isDestroy(op engine.Operation, planFile string) (bool, error) {
	file, err := p.openSource(planFile)
	if err != nil {
		return false, err
	}
	return op.Mode == engine.Destroy || saved.IsDestroy(file, file.Size()), nil
}

func (p *put) summarize(ctx context.Context, planFile, jsonFile string) (plan.Summary, error) {
	if err := writeFile(jsonFile, 0o600, func(w io.Writer) error { return p.engine.ShowJSON(ctx, planFile, w) }); err != nil {
		return plan.Summary{}, err
	}
	in, err := os.Open(jsonFile)
	if err != nil {
		return plan.Summary{}, err
	}
	defer in.Close()
	return plan.Summarize(in)
}

// maxReplans bounds how often rivals may get in between a guarded plan and its apply.
const maxReplans = 20

var phaseOf = map[engine.Mode]string{engine.Normal: "Apply", engine.Destroy: "Destroy", engine.RefreshOnly: "Refresh"}

// apply changes the infrastructure in one engine run, unless a guard must see the plan first.
func (p *put) apply(ctx context.Context, op engine.Operation) (counts string, err error) {
	if p.guards().Active() {
		return p.applyApproved(ctx, op, p.guards().Check)
	}
	defer p.log.Phase(phaseOf[op.Mode])()
	return p.engine.Apply(ctx, op)
}

// applyApproved plans to a file, and applies that file if approve has no objection.
func (p *put) applyApproved(ctx context.Context, op engine.Operation, approve func(plan.Summary) error) (counts string, err error) {
	op.Immediate = true
	again := op
	if again.VarFiles, err = p.besidePlan(); err != nil {
		return "", err
	}
	for attempt := 1; ; attempt++ {
		result, err := p.plan(ctx, op)
		if err == nil {
			err = approve(result.summary)
		}
		if err != nil {
			return "", err
		}
		done := p.log.Phase(phaseOf[op.Mode])
		counts, err = p.engine.ApplyPlan(ctx, again, result.file)
		done()
		// The lock is free between the two runs. A stale plan has changed nothing.
		if diagnose.KindOf(err) != diagnose.StalePlan || attempt == maxReplans {
			return counts, err
		}
		p.log.Printf("Another run wrote the state after this plan; planning again.")
	}
}
