package diagnose

import "testing"

func TestOnlyTheEnginesOwnTitlesCount(t *testing.T) {
	const (
		saving      = "Error: Failed to save state\n\nError saving state: 403\n\nError: Failed to persist state to backend\n\nThe error shown above\n\n"
		unlocking   = "Error: Error releasing the state lock\n\nError message: 403\n\n"
		place       = "  with null_resource.a,\n  on main.tf line 6, in resource \"null_resource\" \"a\":\n   6: x\n\n"
		provisioner = "Error: local-exec provisioner error\n\n" + place + "Error running command 'x': exit status 1. Output:\n"
	)
	for name, c := range map[string]struct {
		output     string
		kind       Kind
		onlySaving bool
	}{
		"nothing":                  {"", Unrecognised, false},
		"saving":                   {saving, StateNotSaved, true},
		"unlocking":                {unlocking, LockNotReleased, true},
		"both":                     {saving + unlocking, StateNotSaved, true},
		"saving and a provisioner": {saving + provisioner, StateNotSaved, false},
		"halted by a failed write": {"Error: Failed to write state\n\n" + saving, StateNotSaved, false},
		"printed by a provisioner": {provisioner + saving, Unrecognised, false},
		"printed before 0.15":      {"Error: Error running command 'x': exit status 1. Output:\n" + saving, Unrecognised, false},
		"a provider's whole title": {"Error: Failed to save state\n\n" + place, Unrecognised, false},
		"part of a title":          {"Error: disk: Failed to save state: Error message: full\n", Unrecognised, false},
	} {
		f := &Failure{Command: "apply", Status: 1, Output: c.output}
		if f.Kind() != c.kind || f.OnlySaving() != c.onlySaving {
			t.Errorf("%s: the kind is %d, and OnlySaving is %t", name, f.Kind(), f.OnlySaving())
		}
	}
}
