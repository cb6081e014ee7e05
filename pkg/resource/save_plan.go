package resource

import (
	"context"
	"fmt"
	"io"
	"time"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/workdir"
)

// savePlan is plan_only.
func (s session) savePlan(ctx context.Context, task config.SavePlan) (success, error) {
	work, err := s.prepare(ctx, task.Change)
	defer work.close()
	if err != nil {
		return success{}, err
	}
	if err := work.states.CanSavePlan(ctx, s.planID(work.states)); err != nil {
		return success{}, err
	}
	env, err := s.openForPlanning(ctx, work)
	if err != nil {
		return success{}, err
	}

	op := workdir.Operation(task.Change, work.variables.Files)
	// A plan that saw an apply half done is stale by the time that apply ends, so it is safe without the lock.
	op.NoLock = s.planName != "" || s.config.PlanBackendType != ""
	manifest := s.newManifest(task.Change, work)
	var review workdir.Review
	var step engine.Result
	root, run := work.dir.Init(ctx, env, workdir.AsConfigured)
	if run.Err == nil {
		manifest.ImportBlocks, step = s.importInPlan(ctx, root, env, work.imports, op)
		run = run.Then(step)
	}
	if run.Err == nil {
		review, step = root.PlanForReview(ctx, op, append(s.checks(task.Change, work), plan.OnSummary(s.failIfAskedTo)), s.config.Settings)
		run = run.Then(step)
	}
	out := s.commit(env, task.Change, run)
	if out.failure != nil {
		return success{}, out.failure
	}

	done, err := s.storePlan(ctx, work.states, env, manifest, review)
	if err == nil && s.planName != "" {
		s.removeOldPlans(ctx, work.states)
	}
	return done, withEffect(err, out.effect)
}

// failIfAskedTo honours -detailed-exitcode. terraform-exec always passes that flag, and takes its failure for a success.
func (s session) failIfAskedTo(summary plan.Summary) error {
	if !summary.HasChanges || !s.tools.Env.Flags("plan").Bool("detailed-exitcode", false) {
		return nil
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the plan for %q has changes: %s", s.label, summary.Counts()),
		Advice:  "-detailed-exitcode in `env.TF_CLI_ARGS_plan` makes that a failure, so the plan was not saved.",
	}
}

// newManifest holds what is known of a plan before it is made.
func (s session) newManifest(change config.Change, work prepared) saved.Manifest {
	release := work.dir.Engine.Release
	return saved.Manifest{
		Action: string(change.Action), Targets: change.Targets,
		Engine: string(release.Kind), EngineVersion: release.Version.String(),
		Backend: work.states.Location(), Build: buildOf(s.tools.Env),
		Tokens: s.backendCredentials().Expiring(),
	}
}

func buildOf(env environ.Environ) saved.Build {
	return saved.Build{
		Team: env.Get("BUILD_TEAM_NAME"), Pipeline: env.Get("BUILD_PIPELINE_NAME"), Job: env.Get("BUILD_JOB_NAME"),
		Name: env.Get("BUILD_NAME"), ID: env.Get("BUILD_ID"), URL: env.Get("ATC_EXTERNAL_URL"),
	}
}

// storePlan completes the manifest, stores it with the plan's three forms, and answers.
func (s session) storePlan(ctx context.Context, states store.Store, env store.Environment, manifest saved.Manifest, review workdir.Review) (success, error) {
	defer s.log.Phase("Save the plan")()
	planFile, err := files.Open(review.File)
	if err != nil {
		return success{}, err
	}
	defer planFile.Close()
	planJSON, err := files.Open(review.JSONFile)
	if err != nil {
		return success{}, err
	}
	defer planJSON.Close()
	text, err := s.redacted(review.TextFile)
	if err != nil {
		return success{}, err
	}
	defer text.Close()

	if manifest.Checksum, err = files.SHA256(review.File); err != nil {
		return success{}, err
	}
	planned, err := plannedState(ctx, env, planFile)
	if err != nil {
		return success{}, err
	}
	manifest.Lineage, manifest.Serial = planned.lineage, planned.serial
	// A get publishes the summary, and does not know this put's secrets.
	manifest.Summary, manifest.Inputs = review.Summary.Masked(s.log.Redact), review.Inputs
	manifest.PlanChecks = review.Checked
	manifest.Created = time.Now().UTC().Truncate(time.Second)
	id := s.planID(states)
	manifest.Label = saved.Label{Name: id.Name, State: id.State, Created: manifest.Created}

	forms := saved.Forms{File: io.NewSectionReader(planFile, 0, planFile.Size()), JSON: planJSON, Text: text}
	encode := func(w io.Writer) error { return saved.Encode(w, manifest, forms, s.config.PlanEncryptionKey) }
	if err := states.SavePlan(ctx, id, planFile, encode); err != nil {
		return success{}, err
	}
	counts := review.Summary.Counts()
	version := Version{EnvName: s.name, PlanOnly: "true", PlanChecksum: manifest.Checksum, LastModified: states.LastModified(manifest.Created)}
	version.PlanName = s.planName
	return success{
		Response: Response{Version: version, Metadata: s.metadata(planned.snapshot, manifest.EngineVersion, counts)},
		verdict:  fmt.Sprintf("Saved the %s: %s.", s.planTitle(), counts),
		effect:   "No resource was changed. The plan is saved.",
	}, nil
}

// redacted opens a copy of a file's text as the log would show it.
func (s session) redacted(path string) (*files.Sized, error) {
	text, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	path += ".redacted"
	if err := files.Write(path, files.Private, func(w io.Writer) error { return s.log.Copy(w, text) }); err != nil {
		return nil, err
	}
	return files.Open(path)
}

// priorState is the state that a plan was made against. snapshot supplies the outputs for the metadata.
type priorState struct {
	lineage  string
	serial   uint64
	snapshot *state.Snapshot
}

// plannedState asks the plan itself which state it saw, since ours was read before
// the lock was taken. An encrypted plan cannot tell, and then the backend must.
func plannedState(ctx context.Context, env store.Environment, planFile saved.Source) (prior priorState, err error) {
	var told bool
	prior.lineage, prior.serial, told = saved.Prior(planFile, planFile.Size())
	if told && (env.Before == nil || env.Before.Serial == prior.serial) {
		prior.snapshot = env.Before
		return prior, nil
	}
	prior.snapshot, err = env.Read(ctx, state.Outputs)
	if !told && prior.snapshot != nil {
		prior.lineage, prior.serial = prior.snapshot.Lineage, prior.snapshot.Serial
	}
	return prior, err
}
