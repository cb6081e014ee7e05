package resource

import (
	"context"

	"terraform-resource/pkg/internal/config"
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
		op := workdir.Operation(task.Change, work.variables.BesidePlan)
		run = run.Then(root.ApplySaved(ctx, work.plan, op, s.guardChecks(task.Change)))
		run.Err = s.blameStoredTokens(work.plan.Tokens, run.Err)
	}

	out := s.commit(work.env, task.Change, run)
	if out.failure != nil && task.DeleteOnFailure {
		return success{}, s.rollBack(ctx, failedApply{out, task.Change, work.states, work.env, root, work.variablesToDestroy})
	}
	if out.failure != nil {
		return success{}, out.failure
	}
	s.removeServedPlan(ctx, work.states, servedPlan{s.planID(work.states), work.plan.Stored.Checksum})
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
	variables workdir.Variables
}

// variablesToDestroy are those that the resources were made with, as far as the plan tells.
func (v verified) variablesToDestroy() (workdir.Variables, error) {
	if v.plan.Stored.HasJSON() {
		return v.variables, nil
	}
	return v.dir.Variables(v.fedBack)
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
	if stored, v.closePlan, err = s.loadPlan(ctx, v.states, s.planID(v.states)); err != nil {
		return v, err
	}
	if v.plan, err = s.unpack(stored, task); err != nil {
		return v, err
	}
	s.log.Printf("%s", stored.Origin())
	s.warnOfDroppedProtection(task.Change)

	if err := stored.VerifyAge(s.planTitle(), s.config.MaxPlanAge); err != nil {
		return v, err
	}
	if err := v.plan.VerifyChange(s.label, task.Change); err != nil {
		return v, err
	}
	if err := v.plan.VerifyLocation(s.label, v.states.Location()); err != nil {
		return v, err
	}
	if err := s.refuseExpiredTokens(v.plan.Tokens); err != nil {
		return v, err
	}
	if err := source.MatchInputs(s.label, v.plan, task, s.config.Settings); err != nil {
		return v, err
	}
	if v.dir, err = source.EngineOf(ctx, s.label, v.plan.Manifest); err != nil {
		return v, err
	}

	v.states = v.states.Using(v.dir.Access())
	if v.env, err = v.states.Open(ctx, s.name); err != nil {
		return v, err
	}
	if err := v.env.ConfirmAbsent(ctx); err != nil {
		return v, err
	}
	if err := v.plan.VerifyState(s.label, v.env.Before); err != nil {
		return v, err
	}
	if v.fedBack, err = v.dir.FedBack(ctx, v.states, s.name); err != nil {
		return v, err
	}
	if v.variables, err = v.dir.SavedVariables(stored, v.fedBack); err != nil {
		return v, err
	}
	v.dir = v.dir.With(v.variables)
	return v, nil
}

// unpack makes sure that there is a saved plan, and that it is the reviewed one.
func (s session) unpack(stored *saved.Plan, task config.RunPlan) (saved.Unpacked, error) {
	if stored == nil {
		return saved.Unpacked{}, noSavedPlan(s.label, s.planName)
	}
	if task.ChecksumFile != "" {
		reviewed, err := vars.ReadName(s.buildDir, "plan_checksum_file", task.ChecksumFile)
		if err != nil {
			return saved.Unpacked{}, err
		}
		if err := stored.VerifyChecksum(s.label, reviewed); err != nil {
			return saved.Unpacked{}, err
		}
	}
	if s.config.PlanEncryptionKey != "" && !stored.Encrypted {
		s.log.Warnf("this plan was saved without `plan_encryption_key`.")
	}
	return stored.Unpack(s.tools.Disk.Path("saved.tfplan"), task.Action)
}
