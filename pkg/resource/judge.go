package resource

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
)

// What a failed put says of its effect.
const (
	nothingChanged = "Nothing was changed."
	stateRewritten = "No resource was changed, though a move, a migration or an import may have written the state. The next put goes on from there."
	someChanged    = "Some resources were changed."
	mayHaveChanged = "Some resources may have been changed."
)

// outcome is the judgement on a run.
type outcome struct {
	// failure is nil if in the end all is well.
	failure *aftermath
	// after is the state straight after an apply, unless readErr is set.
	after   *state.Snapshot
	readErr error
	// progress is what the engine said that it did.
	progress engine.Progress
	// effect says what the run has changed.
	effect string
	// keepBecause is why delete_on_failure must not destroy the environment. It is empty if it may.
	keepBecause string
}

// judge decides whether a run succeeded, what it changed, and whether it may be rolled back.
// Besides the facts, it has the progress lines, and those errors that package diagnose knows to be the engine's own.
func judge(env store.Environment, run engine.Result, commit store.Commit) outcome {
	out := outcome{after: commit.After, readErr: commit.ReadErr, progress: run.Progress}
	out.effect = effectOf(env, run, commit)
	// An engine's failure is pardoned only if it had done all its work, and we ourselves have put right the rest.
	pardoned := run.ApplyFinished && commit.Repaired && !aborted(run)
	if commit.Err == nil && (run.Err == nil || pardoned) {
		return out
	}
	out.failure = &aftermath{
		cause:     causeOf(env.Label(), run, commit),
		effect:    out.effect,
		objects:   objectsAtRisk(env.Before, run, commit),
		keptLock:  commit.KeptLock,
		unsettled: commit.Err != nil || stateLost(run),
	}
	out.keepBecause = reasonToKeep(env.Before, run, commit)
	return out
}

func aborted(run engine.Result) bool { return run.Failure() != nil && run.Failure().Interrupted }

func died(run engine.Result) bool { return diagnose.KindOf(run.Err).Died() }

// stateLost reports whether an apply could not write its state, and left no copy for us to save.
func stateLost(run engine.Result) bool {
	return run.ApplyRan && run.Unsaved == nil && run.Failure() != nil && run.Failure().FailedToSave()
}

// unconfirmed reports whether nothing shows that a run's state reached the backend. An engine that ends by itself says if it did not.
func unconfirmed(run engine.Result, commit store.Commit) bool {
	return commit.ReadErr != nil || commit.Err != nil && died(run) && run.Unsaved == nil
}

// causeOf joins what failed, with an unsaved state first, since that matters most.
func causeOf(name string, run engine.Result, commit store.Commit) error {
	failed, unsettled := run.Err, commit.Err
	if stateLost(run) {
		unsettled = errors.Join(&diagnose.Problem{
			Summary: fmt.Sprintf("the engine could not write the state of %q, and left no copy of it", name),
			Effect:  "Infrastructure may have changed without being in the state.",
			Advice:  "Import or delete what the log above shows as created, before you run the put again.",
			Err:     backend.ErrUnsaved,
		}, unsettled)
	}
	// The engine's complaints about saving and unlocking are now out of date, or said better by the commit.
	if kind := diagnose.KindOf(failed); kind == diagnose.StateNotSaved || kind == diagnose.LockNotReleased {
		failure := run.Failure()
		restated := &diagnose.Problem{Summary: failure.Error() + "; its error is above", Err: failure}
		if failure.OnlySaving() && unsettled == nil {
			restated.Summary = fmt.Sprintf("the backend failed at the end of %s's %s", failure.Engine, failure.Command)
			restated.Advice = "The state is saved and unlocked now, but the engine did not say whether its work was complete. Run the put again."
		}
		if !failure.Interrupted {
			failed = restated
		}
	}
	if errors.Is(unsettled, backend.ErrUnsaved) {
		return errors.Join(unsettled, failed)
	}
	return errors.Join(failed, unsettled)
}

// effectOf says what a run has changed. Progress lines can be missing, so their
// absence proves nothing: the serial must not have moved either, and no state be left unsaved.
func effectOf(env store.Environment, run engine.Result, commit store.Commit) string {
	stateKnown := commit.Err == nil && commit.ReadErr == nil
	imported := len(run.Progress.Imported) > 0
	var effect string
	switch {
	case run.Progress.Began:
		effect = someChanged
	case !run.ApplyRan:
	// Without progress lines, nothing shows a change that began and did not reach the state.
	case run.Progress.Hidden, run.Unsaved != nil, stateLost(run):
		effect = mayHaveChanged
	// An engine that we killed after an abort has had seconds to report any change.
	case died(run) && !aborted(run):
		effect = mayHaveChanged
	// An import moves the serial too.
	case stateKnown && moved(env.Before, commit.After) && !imported:
		effect = mayHaveChanged
	}

	switch {
	case effect == "" && (env.Rewritten || imported):
		return stateRewritten
	case effect == "":
		return nothingChanged
	case unconfirmed(run, commit):
		effect += " The state may be unsaved, since it could not be read back."
	case commit.After != nil:
		instances := buildlog.Count(len(commit.After.Instances()), "resource instance")
		effect += fmt.Sprintf(" The saved state, serial %d, has %s.", commit.After.Serial, instances)
	}
	if died(run) {
		effect += "\nThe engine had no chance to save: what it finished last may exist without being in the state."
	}
	return effect
}

// moved reports whether the state was written. A new workspace gets an empty state just by being opened.
func moved(before, after *state.Snapshot) bool {
	if before.Empty() && after.Empty() {
		return false
	}
	return before == nil || after == nil || before.Lineage != after.Lineage || before.Serial != after.Serial
}

// objectsAtRisk names what the engine reported as created, and the saved state is not known to hold.
func objectsAtRisk(before *state.Snapshot, run engine.Result, commit store.Commit) string {
	created := addresses(run.Progress.Created)
	if run.Progress.Hidden && run.Unsaved != nil {
		unsaved, _ := state.Decode(bytes.NewReader(run.Unsaved.Text), state.Whole) // an encrypted one names nothing
		for _, instance := range state.Missing(unsaved, before) {
			created = append(created, instance.Address)
		}
	}
	switch {
	case len(created) == 0:
		return ""
	case unconfirmed(run, commit), errors.Is(commit.Err, backend.ErrUnsaved):
		return "The engine reported as created: " + strings.Join(created, ", ") + "."
	case commit.Err != nil: // only the lock is in doubt
		return ""
	}
	saved := commit.After.Addresses()
	lost := slices.DeleteFunc(created, func(address string) bool { return saved[address] })
	if len(lost) == 0 {
		return ""
	}
	return "Created but not in the state, so import or delete: " + strings.Join(lost, ", ") + "."
}

// addresses respells what the engine printed as the state's reader does.
func addresses(printed []string) []string {
	var all []string
	for _, address := range printed {
		normal, _ := state.NormalAddress(address) // one that does not parse stays as it was printed
		all = append(all, cmp.Or(normal, address))
	}
	return all
}

func addressSet(printed []string) map[string]bool {
	set := map[string]bool{}
	for _, address := range addresses(printed) {
		set[address] = true
	}
	return set
}

// reasonToKeep lets delete_on_failure destroy only what this run has left: it began
// to change objects, failed over one of them, and the saved state is complete and its own.
func reasonToKeep(before *state.Snapshot, run engine.Result, commit store.Commit) string {
	failure := run.Failure()
	switch {
	case aborted(run):
		return "the put was aborted"
	case run.ApplyRan && run.Progress.Hidden && !run.Progress.Began:
		return "-concise hides which resources this put changed"
	case !run.Progress.Began:
		return "this put changed no resource"
	case died(run) || diagnose.KindOf(run.Err) == diagnose.ProviderCrash:
		return "a crash leaves the state in doubt"
	case failure == nil, failure.OnlySaving(), stateLost(run), commit.Err != nil, commit.ReadErr != nil:
		return "the failure concerns the backend"
	}
	if address := unaccounted(before, commit.After, run.Progress); address != "" {
		return "another run has written " + address + " into the state"
	}
	return ""
}

// unaccounted returns the address of an object in after that this run did not find, create, update or import, or "".
func unaccounted(before, after *state.Snapshot, progress engine.Progress) string {
	knownIDs := map[string]bool{}
	for instance := range before.Instances() {
		knownIDs[instance.ID] = instance.ID != ""
	}
	finished := addressSet(slices.Concat(progress.Created, progress.Updated, progress.Imported))
	unfinished := addressSet(progress.Unfinished)
	for _, instance := range state.Missing(after, before) {
		switch {
		case knownIDs[instance.ID]: // a moved block has given it another address
		case finished[instance.Address]:
		case unfinished[instance.Address] && instance.Tainted: // a rival that finished the job would have left it whole
		default:
			return instance.Address
		}
	}
	return ""
}
