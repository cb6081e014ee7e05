package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	// keptLock is a lock of ours that stays after a crash.
	keptLock *diagnose.Lock
	// effect says what has changed, should the put fail from here on.
	effect string
	// success is the last line of a put that works.
	success string
}

// settle makes sure that whatever the engine wrote is stored and that its lock
// is gone, even after an abort. It returns failed, joined with what it could not mend.
func (p *put) settle(ctx context.Context, outcome backend.Outcome, failed error) error {
	died := diagnose.KindOf(failed).Died()
	run := backend.Run{
		Outcome: outcome, Start: p.start, Unsaved: p.unsavedState(), Stranded: p.engine.Stranded(),
		KeepLock: died && p.engine.Began() && ctx.Err() == nil,
	}
	var err error
	p.keptLock, err = p.store.Settle(p.grace, p.name, run)
	p.unsettled = err != nil
	if errors.Is(err, backend.ErrUnsaved) { // it matters more than whatever else failed
		return errors.Join(err, failed)
	}
	return errors.Join(failed, err)
}

// unsavedState returns the file in which this put's engine left a state that it could not write.
func (p *put) unsavedState() string {
	for _, file := range []string{p.engine.DumpedState(), p.engine.UnsavedState()} {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !info.ModTime().Before(p.started) {
			return file
		}
	}
	return ""
}

// settleApply settles an apply or a destroy, and returns nil if in the end all is well.
func (p *put) settleApply(ctx context.Context, failed error) error {
	outcome := backend.Applied
	if failed != nil {
		outcome = backend.Failed
	}
	failure, _ := errors.AsType[*diagnose.Failure](failed)
	err := p.settle(ctx, outcome, failed)
	switch {
	case err == nil:
		return nil
	case p.unsettled:
		return err
	// Older engines do not report the apply's own errors once saving has failed.
	case failure != nil && failure.OnlySaving() && p.engine.AtLeast("1.5"):
		return nil
	case p.engine.Began():
		p.effect = p.describeChanges(failed)
	}
	return err
}

// describeChanges reads what a failed apply left in the backend.
func (p *put) describeChanges(failed error) string {
	effect := "Some resources were changed."
	if current, err := p.store.Read(p.grace, p.name, state.Whole); err == nil && current != nil {
		p.start = current
		effect += fmt.Sprintf(" The saved state, serial %d, has %s.", current.Serial, plural(len(current.Instances()), "resource instance"))
	}
	if diagnose.KindOf(failed).Died() {
		effect += "\nThe engine had no chance to save: what it finished last may exist without being in the state."
	}
	return effect
}

// complete adds to a problem what only the put knows.
func (p *put) complete(problem *diagnose.Problem) *diagnose.Problem {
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
	case p.keptLock != nil:
		advice = append(advice, "The state is still locked. Check for such objects, then remove the lock:\n\n"+diagnose.UnlockStep(p.name, p.keptLock.ID))
	case p.unsettled:
	case kind.Died() || kind == diagnose.ProviderCrash || problem.Summary == diagnose.Aborted:
		problem.Effect += " No lock of this put remains."
	case kind == diagnose.MissingPath, errors.Is(problem, fs.ErrNotExist) && p.target.Type == "":
		advice = append(advice, config.MountedInputs(p.buildDir))
	}
	problem.Advice = strings.TrimSpace(strings.Join(advice, "\n"))
	return problem
}
