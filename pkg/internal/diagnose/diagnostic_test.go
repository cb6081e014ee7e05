package diagnose

import (
	"slices"
	"testing"
	"time"
)

const (
	saving      = "Error: Failed to save state\n\nError saving state: 403\n\nError: Failed to persist state to backend\n\nThe error shown above\n\n"
	unlocking   = "Error: Error releasing the state lock\n\nError message: 403\n\n"
	place       = "  with null_resource.a,\n  on main.tf line 6, in resource \"null_resource\" \"a\":\n   6: x\n\n"
	provisioner = "Error: local-exec provisioner error\n\n" + place + "Error running command 'x': exit status 1. Output:\n"
	deleting    = "Error: deleting thing\n\nThe server said:\n"
)

func TestOnlyTheEnginesOwnTitlesCount(t *testing.T) {
	for name, c := range map[string]struct {
		output                                                      string
		kind                                                        Kind
		onlySaving, mayHaveFailedToSave, mayHoldLock, namesResource bool
	}{
		"nothing":                     {},
		"saving":                      {output: saving, kind: StateNotSaved, onlySaving: true, mayHaveFailedToSave: true},
		"unlocking":                   {output: unlocking, kind: LockNotReleased, onlySaving: true, mayHoldLock: true},
		"both":                        {output: saving + unlocking, kind: StateNotSaved, onlySaving: true, mayHaveFailedToSave: true, mayHoldLock: true},
		"saving and a provisioner":    {output: saving + provisioner, kind: StateNotSaved, mayHaveFailedToSave: true, namesResource: true},
		"halted by a failed write":    {output: "Error: Failed to write state\n\n" + saving, kind: StateNotSaved, mayHaveFailedToSave: true},
		"halted by an abort":          {output: "Error: execution halted\n\n" + saving, kind: StateNotSaved, mayHaveFailedToSave: true},
		"printed by a provisioner":    {output: provisioner + saving, namesResource: true},
		"printed before 0.15":         {output: "Error: Error running command 'x': exit status 1. Output:\n" + saving, namesResource: true},
		"a provider's whole title":    {output: "Error: Failed to save state\n\n" + place, namesResource: true},
		"part of a title":             {output: "Error: disk: Failed to save state: Error message: full\n"},
		"saving after a deletion":     {output: deleting + saving, mayHaveFailedToSave: true},
		"unlocking after a resource":  {output: provisioner + unlocking, mayHoldLock: true, namesResource: true},
		"a provider's own connection": {output: "Error: rpc error: code = Unavailable desc = transport is closing\n\n" + place, namesResource: true},
		"a provider's own state":      {output: "Error: error loading state: already locked\n\n" + place, namesResource: true},
	} {
		f := &Failure{Command: "apply", Status: 1, Output: c.output}
		got := c
		got.kind, got.onlySaving, got.mayHaveFailedToSave = f.Kind(), f.OnlySaving(), f.MayHaveFailedToSave()
		got.mayHoldLock, got.namesResource = f.MayHoldLock(), f.NamesResource()
		if got != c || f.FailedToSave() != (c.kind == StateNotSaved) {
			t.Errorf("%s gives %+v, and FailedToSave is %t", name, got, f.FailedToSave())
		}
	}
}

func TestStructuredErrors(t *testing.T) {
	failed := Diagnostic{Title: "local-exec provisioner error", Detail: "exit status 1", Located: true}
	held := Diagnostic{Title: "Error acquiring the state lock", Detail: "Error message: api error PreconditionFailed\nLock Info:\n" +
		"  ID:        0a1b\n  Operation: OperationTypeApply\n  Who:       alice@laptop\n  Created:   2024-05-06 07:08:09 +0000 UTC\n"}
	holder := Lock{ID: "0a1b", Who: "alice@laptop", Operation: "apply", Created: time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC)}

	for name, c := range map[string]struct {
		errors                  []Diagnostic
		kind                    Kind
		lock                    Lock
		mayHoldLock, onlySaving bool
	}{
		"a held lock":                {errors: []Diagnostic{held}, kind: LockHeld, lock: holder},
		"an unanswered lock":         {errors: []Diagnostic{{Title: held.Title, Detail: "EOF"}}, kind: BackendUnreachable, mayHoldLock: true},
		"saving":                     {errors: []Diagnostic{{Title: "Failed to save state"}}, kind: StateNotSaved, onlySaving: true},
		"saving after a resource":    {errors: []Diagnostic{failed, {Title: "Failed to save state"}}, kind: StateNotSaved},
		"unlocking after a resource": {errors: []Diagnostic{failed, {Title: unlockTitle}}, kind: LockNotReleased, mayHoldLock: true},
		"a provider's whole title":   {errors: []Diagnostic{{Title: held.Title, Detail: held.Detail, Located: true}}},
	} {
		f := &Failure{Command: "apply", Status: 1, Structured: c.errors}
		if !slices.Equal(f.Diagnostics(), c.errors) || f.Kind() != c.kind || f.Lock() != c.lock {
			t.Errorf("%s: the kind is %d, and the lock %+v", name, f.Kind(), f.Lock())
		}
		if f.MayHoldLock() != c.mayHoldLock || f.OnlySaving() != c.onlySaving {
			t.Errorf("%s: MayHoldLock is %t, and OnlySaving %t", name, f.MayHoldLock(), f.OnlySaving())
		}
	}
}
