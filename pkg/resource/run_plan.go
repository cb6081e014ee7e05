package resource

import (
	"context"
	"fmt"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/vars"
	"terraform-resource/pkg/internal/workdir"
)

// runPlan is plan_run.
func (s session) runPlan(ctx context.Context, task config.RunPlan) (success, error) {
	source, err := workdir.Open(s.tools, s.buildDir, s.config.Root, task.Change)
	if err != nil {
		return success{}, err
	}
	defer source.Close()
	work, err := s.verifyPlan(ctx, source, task)
	defer work.close()
	if err != nil {
		return success{}, err
	}

	root, run := work.dir.Init(ctx, work.env, workdir.AsPlanned)
	if run.Err == nil {
		op := workdir.Operation(task.Change, work.varFiles)
		run = run.Then(root.ApplySaved(ctx, work.plan, op, s.guardChecks(task.Change)))
	}

	out := s.commit(work.env, task.Change, run)
	if out.failure != nil && task.DeleteOnFailure {
		variables := func() (workdir.Variables, error) { return work.dir.Variables(work.fedBack) }
		return success{}, s.rollBack(ctx, failedApply{out, task.Change, work.states, work.env, root, variables})
	}
	if out.failure != nil {
		return success{}, out.failure
	}
	s.removePlan(ctx, work.states)
	return s.finish(ctx, work.states, work.env, task.Change, out)
}

// verified is a saved plan that still fits its world, with all that is needed to apply it.
type verified struct {
	states    store.Store
	plan      saved.Unpacked
	closePlan func()
	dir       *workdir.Dir
	env       store.Environment
	fedBack   *state.Snapshot
	varFiles  []string
}

func (v verified) close() {
	if v.states != nil {
		v.closePlan()
		v.states.Close()
	}
}

// verifyPlan refuses a plan whose world has changed. What it returns must be closed, also with an error.
func (s session) verifyPlan(ctx context.Context, source *workdir.Source, task config.RunPlan) (v verified, err error) {
	defer s.log.Phase("Verify the plan")()
	access, err := source.Access()
	if err != nil {
		return v, err
	}
	v.states = store.New(s.config.State, access)
	var stored *saved.Plan
	if stored, v.closePlan, err = s.loadPlan(ctx, v.states, s.name); err != nil {
		return v, err
	}
	if v.plan, err = s.unpack(stored, task); err != nil {
		return v, err
	}
	s.log.Printf("%s", v.plan.Origin())
	s.warnOfDroppedProtection(task.Change)

	if err := v.plan.VerifyChange(s.name, task.Change); err != nil {
		return v, err
	}
	if err := v.plan.VerifyLocation(s.name, v.states.Location()); err != nil {
		return v, err
	}
	if err := source.MatchInputs(s.name, v.plan, task.OnChangedInputs); err != nil {
		return v, err
	}
	if v.dir, err = source.EngineOf(ctx, s.name, v.plan.Manifest); err != nil {
		return v, err
	}

	v.states = v.states.Using(v.dir.Access())
	if v.env, err = v.states.Open(ctx, s.name); err != nil {
		return v, err
	}
	if err := v.plan.VerifyState(s.name, v.env.Before); err != nil {
		return v, err
	}
	if v.fedBack, err = v.states.FedBack(ctx, s.name); err != nil {
		return v, err
	}
	v.varFiles, err = v.dir.BesideSavedPlan(stored, v.fedBack)
	return v, err
}

// unpack makes sure that there is a saved plan, and that it is the reviewed one.
func (s session) unpack(stored *saved.Plan, task config.RunPlan) (saved.Unpacked, error) {
	if stored == nil {
		return saved.Unpacked{}, &diagnose.Problem{
			Summary: fmt.Sprintf("there is no saved plan for %q", s.name),
			Advice:  "Run a put with `plan_only: true` first. Any successful apply or destroy removes the plan.",
		}
	}
	if task.ChecksumFile != "" {
		reviewed, err := vars.ReadName(s.buildDir, "plan_checksum_file", task.ChecksumFile)
		if err != nil {
			return saved.Unpacked{}, err
		}
		if err := stored.VerifyChecksum(s.name, reviewed); err != nil {
			return saved.Unpacked{}, err
		}
	}
	if s.config.PlanEncryptionKey != "" && !stored.Encrypted {
		s.log.Warnf("this plan was saved without `plan_encryption_key`.")
	}
	return stored.Unpack(s.tools.Disk.Path("saved.tfplan"), task.Action)
}
