package resource

import (
	"context"
	"fmt"
	"time"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
)

// grace holds the contexts that outlast an abort, for saving the state and releasing the lock.
type grace struct{ full, beforePrinting context.Context }

// startGrace must be called before the abort comes, since the time that is left counts from then.
func startGrace(ctx context.Context) (_ grace, stop func()) {
	full, stopFull := engine.Grace(ctx, engine.FullGrace)
	beforePrinting, stopShorter := engine.Grace(ctx, engine.GraceBeforePrinting)
	return grace{full, beforePrinting}, func() { stopFull(); stopShorter() }
}

// commit makes sure that a run's state is stored and its lock is gone, and judges the run.
func (s session) commit(env store.Environment, change config.Change, run engine.Result) outcome {
	ctx := s.grace.full
	if onlyInMemory := run.Unsaved != nil && run.Unsaved.File == ""; onlyInMemory && s.config.PlanEncryptionKey != "" {
		ctx = s.grace.beforePrinting
	}
	depth := state.Outputs
	if change.Action == config.ActionDestroy { // it must see whether anything is left
		depth = state.Whole
	}
	return judge(env, run, env.Commit(ctx, run, depth))
}

var pastTense = map[config.Action]string{config.ActionApply: "Applied", config.ActionRefresh: "Refreshed", config.ActionDestroy: "Destroyed"}

// finish answers for an apply that worked, from the state that was read straight after it.
func (s session) finish(ctx context.Context, states store.Store, env store.Environment, change config.Change, out outcome) (success, error) {
	effect := fmt.Sprintf("The %s itself succeeded, and the state is saved.", change.Action)
	if out.readErr != nil {
		return success{}, withEffect(out.readErr, effect)
	}
	counts := out.progress.Counts()
	done := success{
		Response: Response{Version: versionOf(s.name, out.after), Metadata: s.metadata(out.after, "", counts)},
		verdict:  verdict(pastTense[change.Action], s.label, counts),
		effect:   effect,
	}
	if change.Action != config.ActionDestroy {
		return done, nil
	}
	left := len(out.after.Instances())
	switch {
	case out.progress.DestroyedNothing():
		done.verdict = fmt.Sprintf("Found nothing to destroy in %q.", s.label)
	case left > 0:
		done.verdict = verdict("Destroyed part of", s.label, counts)
	}
	if left > 0 { // the destroy had targets
		done.verdict += " It keeps " + buildlog.Count(left, "resource instance") + "."
		return done, nil
	}
	done.Response = s.destroyed(states, env.Before, counts)
	return done, withEffect(env.Remove(ctx), effect)
}

// finishWithoutState ends a destroy that found no state. An empty workspace or a saved plan may still be there.
func (s session) finishWithoutState(ctx context.Context, p prepared) (success, error) {
	if len(p.imports) > 0 {
		s.log.Warnf("import_files is not used for a workspace that does not exist.")
	}
	s.removePlan(ctx, p.states, s.planID(p.states))
	done := success{Response: s.destroyed(p.states, nil, ""), verdict: fmt.Sprintf("%q has no state, so there is nothing to destroy.", s.label)}
	return done, p.found.Remove(ctx)
}

// destroyed answers for a destroy. Concourse takes equal versions for one, so the version names the state that it ended.
func (s session) destroyed(states store.Store, ended *state.Snapshot, counts string) Response {
	version := Version{EnvName: s.name, LastModified: states.LastModified(time.Now())}
	switch {
	case !ended.Empty():
		version.Destroyed = fmt.Sprintf("%s/%d", ended.Lineage, ended.Serial)
	case version.LastModified != "": // With its time alone, it would pass for an apply's.
		version.Destroyed = "nothing"
	}
	return Response{Version: version, Metadata: s.metadata(nil, "", counts)}
}

func verdict(verb, name, counts string) string {
	if counts == "" {
		return fmt.Sprintf("%s %q.", verb, name)
	}
	return fmt.Sprintf("%s %q: %s.", verb, name, counts)
}
