package resource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/state"
)

func (p *put) operation() engine.Operation {
	return engine.Operation{
		Mode:     map[config.Action]engine.Mode{config.Destroy: engine.Destroy, config.Refresh: engine.RefreshOnly}[p.Action],
		VarFiles: p.varFiles, Targets: p.Targets, Replace: p.Replace, Refresh: p.Refresh, Parallelism: p.Parallelism,
	}
}

func (p *put) guards() plan.Guards { return plan.Guards{Protect: p.Protect, MaxDestroy: p.MaxDestroy} }

// planned is a plan on disk.
type planned struct {
	file, json, text string
	summary          plan.Summary
}

func (p *put) plan(ctx context.Context, op engine.Operation) (result planned, err error) {
	defer p.log.Phase("Plan")()
	result = planned{file: p.tempFile("tfplan"), json: p.tempFile("tfplan.json")}
	var changes bool
	if result.text, changes, err = p.engine.Plan(ctx, op, result.file); err != nil {
		return result, err
	}
	result.summary, err = p.summarize(ctx, result.file, result.json)
	// The JSON of Terraform 0.13 cannot show a change to outputs alone.
	result.summary.HasChanges = result.summary.HasChanges || changes && !p.engine.AtLeast("0.14")
	return result, err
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

// apply changes the infrastructure in one engine run, unless a guard must see the plan first.
func (p *put) apply(ctx context.Context, op engine.Operation) (counts string, err error) {
	title := map[engine.Mode]string{engine.Normal: "Apply", engine.Destroy: "Destroy", engine.RefreshOnly: "Refresh"}[op.Mode]
	if !p.guards().Active() {
		defer p.log.Phase(title)()
		return p.engine.Apply(ctx, op)
	}

	op.Immediate = true
	again := op
	again.VarFiles = p.againFiles
	for attempt := 1; ; attempt++ {
		result, err := p.plan(ctx, op)
		if err == nil {
			err = p.guards().Check(result.summary)
		}
		if err != nil {
			return "", err
		}
		done := p.log.Phase(title)
		counts, err = p.engine.ApplyPlan(ctx, again, result.file)
		done()
		// The lock is free between the two runs. A stale plan has changed nothing.
		if diagnose.KindOf(err) != diagnose.StalePlan || attempt == maxReplans {
			return counts, err
		}
		p.log.Printf("Another run wrote the state after this plan; planning again.")
	}
}

// finish stores the result of an apply, whatever it was, and answers.
func (p *put) finish(ctx context.Context, counts string, applyErr error) (Response, error) {
	if err := p.settleApply(ctx, applyErr); err != nil {
		return Response{}, p.deleteOnFailure(ctx, err)
	}
	p.effect = fmt.Sprintf("The %s itself succeeded, and the state is saved.", p.Action)
	if p.Action == config.Destroy {
		return p.finishDestroy(ctx, counts)
	}
	if p.Action == config.Apply || p.PlanRun {
		p.removePlan(ctx)
	}
	p.success = verdict(map[config.Action]string{config.Apply: "Applied", config.Refresh: "Refreshed"}[p.Action], p.name, counts)
	return p.respond(ctx, counts)
}

func verdict(verb, name, counts string) string {
	if counts == "" {
		return fmt.Sprintf("%s %q.", verb, name)
	}
	return fmt.Sprintf("%s %q: %s.", verb, name, counts)
}

// removePlan only warns: a plan that stays is refused as soon as the state has moved.
func (p *put) removePlan(ctx context.Context) {
	if err := p.store.RemovePlan(ctx, p.name); err != nil && ctx.Err() == nil {
		p.log.Warnf("a saved plan may remain: %v", diagnose.Explain(err, false, diagnose.Situation{EnvName: p.name}))
	}
}

// finishDestroy removes the environment, unless a destroy with targets has left some of it.
func (p *put) finishDestroy(ctx context.Context, counts string) (Response, error) {
	p.removePlan(ctx)
	if p.target.Type != "" { // the engine ran
		left, err := p.store.Read(ctx, p.name, state.Whole)
		if err != nil {
			return Response{}, err
		}
		if n := len(left.Instances()); n > 0 {
			p.success = verdict("Destroyed part of", p.name, counts) + " It keeps " + plural(n, "resource instance") + "."
			return Response{Version: versionOf(p.name, left), Metadata: p.metadata(left, "", counts)}, nil
		}
	}
	if err := p.store.Remove(ctx, p.name); err != nil {
		return Response{}, err
	}
	p.success = verdict("Destroyed", p.name, counts)
	version := Version{EnvName: p.name}
	if p.Storage != nil {
		version.LastModified = timestamp(time.Now())
	}
	return Response{Version: version, Metadata: p.metadata(nil, "", counts)}, nil
}

// deleteOnFailure destroys an environment whose apply failed, but only if this
// put began to change it and ended in a way that leaves its state complete.
func (p *put) deleteOnFailure(ctx context.Context, failed error) error {
	if !p.DeleteOnFailure || p.Action != config.Apply {
		return failed
	}
	if why := p.whyNotDelete(ctx, failed); why != "" {
		p.log.Printf("delete_on_failure destroys nothing, because %s.", why)
		return failed
	}
	p.log.Warnf("the apply failed, so delete_on_failure destroys %q. The error follows at the end.", p.name)

	var err error
	if p.PlanRun { // a destroy has no plan to take its variables from
		err = p.restoreVariables()
	}
	if err == nil {
		var counts string
		counts, err = p.apply(ctx, engine.Operation{Mode: engine.Destroy, VarFiles: p.varFiles, Parallelism: p.Parallelism})
		if err = p.settleApply(ctx, err); err == nil {
			_, err = p.finishDestroy(ctx, counts)
		}
	}
	if err == nil {
		p.effect = "delete_on_failure then destroyed the environment."
		return failed
	}
	cleanUp := diagnose.Explain(err, false, diagnose.Situation{EnvName: p.name})
	cleanUp.Summary = "delete_on_failure could not clean up: " + cleanUp.Summary
	return errors.Join(failed, cleanUp)
}

func (p *put) whyNotDelete(ctx context.Context, failed error) string {
	failure, _ := errors.AsType[*diagnose.Failure](failed)
	switch kind := diagnose.KindOf(failed); {
	case ctx.Err() != nil || failure != nil && failure.Interrupted:
		return "the put was aborted"
	case failure == nil || !failure.Began:
		return "this put changed no resource"
	case kind.Died() || kind == diagnose.ProviderCrash:
		return "a crash leaves the state in doubt"
	case p.unsettled || failure.OnlySaving():
		return "the failure concerns the backend"
	}
	return ""
}

// drift plans without locking or writing, and fails if anything would change.
func (p *put) drift(ctx context.Context) (Response, error) {
	op := p.operation()
	op.NoLock = true
	result, err := p.plan(ctx, op)
	if err != nil {
		return Response{}, err
	}
	if result.summary.HasChanges {
		return Response{}, &diagnose.Problem{
			Summary: fmt.Sprintf("%q has drifted: %s", p.name, result.summary.Counts()),
			Details: result.summary.DriftReport(),
			Advice:  "Apply to make it match the configuration, or change the configuration to match it.",
		}
	}
	p.success = fmt.Sprintf("%q matches its configuration.", p.name)
	return Response{Version: versionOf(p.name, p.start), Metadata: p.metadata(p.start, "", "")}, nil
}
