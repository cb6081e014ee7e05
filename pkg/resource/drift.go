package resource

import (
	"context"
	"fmt"
	"strings"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/workdir"
)

// drift plans without locking or writing, and fails if anything would change or a check block fails.
func (s session) drift(ctx context.Context, task config.Drift) (success, error) {
	work, err := s.prepare(ctx, task.Change)
	defer work.close()
	if err != nil {
		return success{}, err
	}
	env := work.found
	replacements, err := work.dir.Replacements(ctx, env)
	if err != nil {
		return success{}, err
	}
	if len(replacements) > 0 {
		return success{}, workdir.Unmigrated(s.label, replacements, "`action: drift` writes nothing. An apply or a `plan_only` migrates them.")
	}

	noDrift := func(summary plan.Summary) error { return s.refuseDrift(summary, task.Ignore) }
	root, run := work.dir.Init(ctx, env, workdir.AsConfigured)
	if run.Err == nil {
		op := workdir.Operation(task.Change, work.variables.Files)
		op.NoLock = true
		_, planning := root.Plan(ctx, op, plan.Checks{plan.OnSummary(noDrift)})
		run = run.Then(planning)
	}
	// On some backends even init takes the lock, and may have left it.
	if out := s.commit(env, task.Change, run); out.failure != nil {
		return success{}, out.failure
	}
	matches := fmt.Sprintf("%q matches its configuration.", s.label)
	if len(task.Ignore) > 0 {
		matches = fmt.Sprintf("%q matches its configuration, apart from `drift_ignore`.", s.label)
	}
	return success{
		Response: Response{Version: versionOf(s.name, env.Before), Metadata: s.metadata(env.Before, "", "")},
		verdict:  matches,
	}, nil
}

// refuseDrift returns nil if `drift_ignore` covers all that the plan has found.
func (s session) refuseDrift(whole plan.Summary, ignore []string) error {
	summary, ignored := whole.Ignoring(ignore)
	if len(ignored) > 0 {
		s.log.Printf("`drift_ignore` passes over %s.", strings.Join(ignored, ", "))
	}
	var counts, details, advice []string
	if summary.HasChanges {
		counts = append(counts, summary.Counts())
		details = append(details, summary.DriftReport()...)
		advice = append(advice, "Apply to make it match the configuration, or change the configuration to match it.")
	}
	if len(summary.FailedChecks) > 0 {
		counts = append(counts, buildlog.Count(len(summary.FailedChecks), "failed check"))
		details = append(details, summary.CheckReport()...)
		advice = append(advice, "Mend what a failed `check` block reports, or add its address to `drift_ignore`.")
	}
	if len(counts) == 0 {
		return nil
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("%q has drifted: %s", s.label, strings.Join(counts, ", ")),
		Details: details,
		Advice:  joinLines(advice...),
	}
}
