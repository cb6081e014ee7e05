package resource

import (
	"context"
	"fmt"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/workdir"
)

// drift plans without locking or writing, and fails if anything would change.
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
		return success{}, workdir.Unmigrated(s.name, replacements, "`action: drift` writes nothing. An apply or a `plan_only` migrates them.")
	}

	root, run := work.dir.Init(ctx, env, workdir.AsConfigured)
	if run.Err == nil {
		op := workdir.Operation(task.Change, work.variables.Files)
		op.NoLock = true
		_, planning := root.Plan(ctx, op, plan.Checks{s.noDrift})
		run = run.Then(planning)
	}
	// On some backends even init takes the lock, and may have left it.
	if out := s.commit(env, task.Change, run); out.failure != nil {
		return success{}, out.failure
	}
	return success{
		Response: Response{Version: versionOf(s.name, env.Before), Metadata: s.metadata(env.Before, "", "")},
		verdict:  fmt.Sprintf("%q matches its configuration.", s.name),
	}, nil
}

func (s session) noDrift(summary plan.Summary) error {
	if !summary.HasChanges {
		return nil
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("%q has drifted: %s", s.name, summary.Counts()),
		Details: summary.DriftReport(),
		Advice:  "Apply to make it match the configuration, or change the configuration to match it.",
	}
}
