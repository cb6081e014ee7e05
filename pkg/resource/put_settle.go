package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
)

// progress is how far a put has got, for its last lines.
type progress struct {
	started time.Time
	// stateTouched is set once a move, a migration or an import may have written the state.
	stateTouched bool
	// unsettled is set if the state or the lock could not be put right.
	unsettled bool
	// settlement is what the store last found and did.
	settlement backend.Settlement
	// effect says what has changed, should the put fail from here on.
	effect string
	// success is the last line of a put that works.
	success string
}

// settle makes sure that whatever the engine wrote is stored and that its lock
// is gone, even after an abort. It returns failed, joined with what it could not mend.
func (p *put) settle(ctx context.Context, outcome backend.Outcome, failed error) error {
	kind := diagnose.KindOf(failed)
	run := backend.Run{
		Outcome: outcome, Engine: p.engine, Start: p.start, Stranded: p.engine.Stranded(), Passphrase: p.PlanEncryptionKey,
		KeepLock: kind.Died() && p.engine.Began() && ctx.Err() == nil,
	}
	if failed != nil {
		run.Unsaved = p.engine.TakeUnsaved(p.started)
	}
	p.finally(p.around.RemoveSpareDir)
	var err error
	p.settlement, err = p.store.Settle(p.grace, p.name, run)
	if slices.ContainsFunc(diagnose.Failures(failed), (*diagnose.Failure).FailedToSave) && run.Unsaved == nil && outcome != backend.Incidental {
		err = errors.Join(&diagnose.Problem{
			Summary: fmt.Sprintf("the engine could not write the state of %q, and left no copy of it", p.name),
			Effect:  "Infrastructure may have changed without being in the state.",
			Advice:  "Import or delete what the log above shows as created, before you run the put again.",
			Err:     backend.ErrUnsaved,
		}, err)
	}
	p.unsettled = err != nil

	// The engine's complaints about saving and unlocking are now out of date, or said better by err.
	if (kind == diagnose.StateNotSaved || kind == diagnose.LockNotReleased) && ctx.Err() == nil {
		failed = p.restate(diagnose.Failures(failed)[0])
	}
	if errors.Is(err, backend.ErrUnsaved) { // it matters more than whatever else failed
		return errors.Join(err, failed)
	}
	return errors.Join(failed, err)
}

func (p *put) restate(failure *diagnose.Failure) error {
	problem := &diagnose.Problem{Summary: failure.Error() + "; its error is above", Err: failure}
	if failure.OnlySaving() && !p.unsettled {
		problem.Summary = fmt.Sprintf("the backend failed at the end of %s's %s", failure.Engine, failure.Command)
		problem.Advice = "The state is saved and unlocked now, but the engine did not say whether its work was complete. Run the put again."
	}
	return problem
}

// settleApply settles an apply or a destroy, and returns nil if in the end all is well.
func (p *put) settleApply(ctx context.Context, failed error) error {
	failure, _ := errors.AsType[*diagnose.Failure](failed)
	complete := failed == nil || failure != nil && p.failedOnlyAtTheEnd(failure)
	outcome := backend.Failed
	if complete {
		outcome = backend.Applied
	}
	err := p.settle(ctx, outcome, failed)
	switch {
	case err == nil:
		return nil
	case p.unsettled:
		if failure != nil && failure.Began {
			p.effect = "Some resources were changed."
		}
		return err
	case complete && p.settlement.Repaired:
		return nil
	case p.engine.Began():
		p.effect = p.describeChanges(failed)
	}
	return err
}

// failedOnlyAtTheEnd reports whether the engine says that it applied everything,
// and then could not save or unlock. A guard's plan can fail to unlock as well.
// Before Terraform 1.0, a failure to save hides the apply's other errors.
func (p *put) failedOnlyAtTheEnd(failure *diagnose.Failure) bool {
	applied := failure.Command == "apply" || failure.Command == "destroy"
	return applied && failure.OnlySaving() && p.engine.AtLeast("1.0")
}

// describeChanges reads what a failed apply left in the backend.
func (p *put) describeChanges(failed error) string {
	effect := "Some resources were changed."
	var current *state.Snapshot
	err := p.around.Attempt(p.grace, func(ctx context.Context) (err error) {
		current, err = p.store.Read(ctx, p.name, state.Whole)
		// On Guardian, the signals of an abort can hit an engine that is reading.
		for retries := 3; retries > 0 && len(diagnose.Failures(err)) > 0; retries-- {
			current, err = p.store.Read(ctx, p.name, state.Whole)
		}
		return err
	})
	if err != nil {
		effect += " The saved state could not be read."
	}
	if err == nil && current != nil {
		p.start = current
		effect += fmt.Sprintf(" The saved state, serial %d, has %s.", current.Serial, plural(len(current.Instances()), "resource instance"))
	}
	failure, ok := errors.AsType[*diagnose.Failure](failed)
	if !ok {
		return effect
	}
	if failure.Kind().Died() {
		effect += "\nThe engine had no chance to save: what it finished last may exist without being in the state."
	}
	saved := current.Addresses()
	if lost := slices.DeleteFunc(slices.Clone(failure.Created), func(address string) bool { return saved[address] }); err == nil && len(lost) > 0 {
		effect += "\nCreated but not in the state, so import or delete: " + strings.Join(lost, ", ") + "."
	}
	return effect
}

// complete adds to a problem what only the put knows.
func (p *put) complete(problem *diagnose.Problem) *diagnose.Problem {
	if problem.Summary == diagnose.Aborted && p.around != nil {
		p.around.EndProcesses()
	}
	effect := "Nothing was changed."
	switch {
	case p.engine != nil && p.engine.Began():
		effect = "Some resources were changed."
	case p.stateTouched:
		effect = "No resource was changed, though a move, a migration or an import may have written the state. The next put goes on from there."
	}
	problem.Effect = cmp.Or(problem.Effect, p.effect, effect)

	kind := diagnose.KindOf(problem)
	advice := []string{problem.Advice}
	switch {
	case p.settlement.KeptLock != nil:
		advice = append(advice, "The state is still locked. Check for such objects, then remove the lock:\n\n"+diagnose.UnlockStep(p.name, p.settlement.KeptLock.ID))
	case p.unsettled, errors.Is(problem, backend.ErrLockLeft):
	case kind.Died() || kind == diagnose.ProviderCrash || problem.Summary == diagnose.Aborted:
		problem.Effect += " No lock of this put remains."
	case kind == diagnose.MissingPath, errors.Is(problem, fs.ErrNotExist) && p.target.Type == "":
		advice = append(advice, config.MountedInputs(p.buildDir))
	}
	problem.Advice = strings.TrimSpace(strings.Join(advice, "\n"))
	return problem
}
