package resource

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/store/backend"
)

func snapshot(serial uint64, instances ...state.Instance) *state.Snapshot {
	return &state.Snapshot{Lineage: "l", Serial: serial, Resources: []state.Resource{{Managed: true, Instances: instances}}}
}

func TestJudge(t *testing.T) {
	var (
		old, renamed = state.Instance{Address: "x.old", ID: "1"}, state.Instance{Address: "x.renamed", ID: "1"}
		made         = state.Instance{Address: "x.made", ID: "2"}
		halfMade     = state.Instance{Address: "x.hard", ID: "3", Tainted: true}
		madeByRival  = state.Instance{Address: "x.hard", ID: "4"}
		before       = snapshot(5, old)

		plain     = &diagnose.Failure{Command: "apply", Status: 1, Output: "Error: no\n\n  with x.hard,\n"}
		notSaved  = &diagnose.Failure{Command: "apply", Status: 1, Output: "Error: Failed to save state\n"}
		killed    = &diagnose.Failure{Command: "apply", Signal: syscall.SIGKILL}
		stopped   = &diagnose.Failure{Command: "apply", Status: 1, Interrupted: true}
		working   = engine.Progress{Began: true, Created: []string{"x.made"}, Unfinished: []string{"x.hard"}}
		hidden    = engine.Progress{Hidden: true}
		unsaved   = &engine.Unsaved{}
		repaired  = backend.Settlement{Repaired: true}
		noBackend = errors.New("no answer")
	)
	applied := func(err error, progress engine.Progress) engine.Result {
		return engine.Result{Err: err, ApplyRan: true, Progress: progress}
	}
	finishedUnsaved := engine.Result{Err: notSaved, ApplyRan: true, ApplyFinished: true, Progress: working, Unsaved: unsaved}

	for name, c := range map[string]struct {
		run    engine.Result
		commit store.Commit
		// effect starts what a failure says, and is empty for a success. keep is part of the reason not to roll back.
		effect, objects, keep string
	}{
		"a success": {
			run: applied(nil, working), commit: store.Commit{After: snapshot(6, old, made)},
		},
		"a success whose lock stays": {
			run: applied(nil, working), commit: store.Commit{Err: backend.ErrLockLeft},
			effect: someChanged, keep: "the backend",
		},
		"a state that we saved": {
			run: finishedUnsaved, commit: store.Commit{Settlement: repaired, After: snapshot(6, old, made)},
		},
		"a state that we could not save": {
			run: finishedUnsaved, commit: store.Commit{Err: backend.ErrUnsaved},
			effect: someChanged, objects: "reported as created: x.made", keep: "the backend",
		},
		"a failure to save with nothing to repair": {
			run: engine.Result{Err: notSaved, ApplyRan: true, ApplyFinished: true}, commit: store.Commit{After: before},
			effect: mayHaveChanged, keep: "changed no resource",
		},
		"a repair beside another error": {
			run: applied(plain, working), commit: store.Commit{Settlement: repaired, After: snapshot(6, old, made)},
			effect: someChanged,
		},
		"a failure before any apply": {
			run:    engine.Result{Err: plain},
			effect: nothingChanged, keep: "changed no resource",
		},
		"a failure after an import": {
			run: applied(plain, engine.Progress{Imported: []string{"x.made"}}), commit: store.Commit{After: snapshot(6, old, made)},
			effect: stateRewritten, keep: "changed no resource",
		},
		"a failure in planning": {
			run: applied(plain, engine.Progress{}), commit: store.Commit{After: before},
			effect: nothingChanged, keep: "changed no resource",
		},
		"no progress, but the serial has moved": {
			run: applied(plain, engine.Progress{}), commit: store.Commit{After: snapshot(6, old, made)},
			effect: mayHaveChanged + " The saved state, serial 6, has 2", keep: "changed no resource",
		},
		"hidden progress, and the same serial": {
			run: applied(plain, hidden), commit: store.Commit{After: before},
			effect: mayHaveChanged, keep: "-concise",
		},
		"hidden progress, and no state to see": {
			run: applied(plain, hidden), commit: store.Commit{ReadErr: noBackend},
			effect: mayHaveChanged, keep: "-concise",
		},
		"hidden progress, and an unsaved state": {
			run: engine.Result{Err: stopped, ApplyRan: true, Progress: hidden, Unsaved: &engine.Unsaved{Text: []byte(
				`{"version": 4, "resources": [{"type": "x", "name": "made", "provider": "provider.x", "instances": [{}]}]}`)}},
			commit: store.Commit{Err: backend.ErrUnsaved},
			effect: mayHaveChanged, objects: "created: x.made", keep: "aborted",
		},
		"a kill before any progress": {
			run: applied(killed, engine.Progress{}), commit: store.Commit{After: before},
			effect: mayHaveChanged, keep: "changed no resource",
		},
		"a kill that loses an object": {
			run: applied(killed, working), commit: store.Commit{After: before},
			effect: someChanged, objects: "not in the state, so import or delete: x.made", keep: "a crash",
		},
		"an abort during an outage": {
			run: applied(stopped, working), commit: store.Commit{ReadErr: noBackend},
			effect: someChanged + " The state may be unsaved", objects: "reported as created: x.made", keep: "aborted",
		},
		"a kill during an outage": {
			run: applied(killed, working), commit: store.Commit{Err: backend.ErrLockLeft},
			effect: someChanged + " The state may be unsaved", objects: "reported as created: x.made", keep: "a crash",
		},
		"a state that is all this run's": {
			run: applied(plain, working), commit: store.Commit{After: snapshot(6, renamed, made, halfMade)},
			effect: someChanged,
		},
		"a rival has finished the job": {
			run: applied(plain, working), commit: store.Commit{After: snapshot(7, old, made, madeByRival)},
			effect: someChanged, keep: "another run has written x.hard",
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := judge(store.Environment{Name: "a", Before: before}, c.run, c.commit)
			if succeeded := out.failure == nil; succeeded != (c.effect == "") {
				t.Fatalf("the failure is %v", out.failure)
			} else if succeeded {
				return
			}
			if !strings.HasPrefix(out.failure.effect, c.effect) {
				t.Errorf("the effect is %q, want %q", out.failure.effect, c.effect)
			}
			if !says(out.failure.objects, c.objects) {
				t.Errorf("of the objects it says %q, want %q", out.failure.objects, c.objects)
			}
			if !says(out.keepBecause, c.keep) {
				t.Errorf("the reason not to roll back is %q, want %q", out.keepBecause, c.keep)
			}
		})
	}
}

// says reports whether text holds want, or is as empty as it.
func says(text, want string) bool {
	return strings.Contains(text, want) && (text == "") == (want == "")
}
