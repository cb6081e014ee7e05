package faults

import (
	"fmt"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// These tests are about which failed engine runs may still end in a successful put.

// savingTitles are the engines' own errors about saving and unlocking, as a provisioner can print them.
const savingTitles = `
Error: Failed to save state

Error: Failed to create local state file

Error: Failed to persist state to backend

Error: Failed to persist state to backend.

Error: Error releasing the state lock

Error message: none
`

// imitating makes an apply fail in a provisioner that prints savingTitles.
func (w *world) imitating() Map {
	w.write("titles.txt", savingTitles)
	return afterwards("cat titles.txt; exit 3")
}

// failedPlainly demands the verdict of an ordinary failure, with the engine's error above it.
func (w *world) failedPlainly(result *harness.Result, command, shown string) {
	w.T.Helper()
	result.Fails(fmt.Sprintf("^Error: (Terraform|OpenTofu) .* failed during %s; its error is above\n", command))
	result.LogsTimes(1, `(?s)\nError: .*`+shown+`.*\nError: (Terraform|OpenTofu) `)
	result.LogsTimes(0, "left no copy|saved and unlocked now")
}

func TestProviderErrorFailsThePut(t *testing.T) {
	each(t, "terraform", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		w.module("provider-error-text")
		w.failedPlainly(w.Put(nil), "apply", `Error\s+message:\s+disk`)
	})
}

func TestProvisionerCannotSpeakForTheEngine(t *testing.T) {
	each(t, "0.13 tofu storage", setUps, func(t *testing.T, setUp func(*testing.T) *world) {
		w := setUp(t)
		result := w.Put(w.imitating())
		w.failedPlainly(result, "apply", `exit\s+status\s+3`)
		w.has(result, "a", "b")
	})
}

func TestRepairHidesNoOtherError(t *testing.T) {
	type repair struct {
		engine          testenv.Engine
		request, logged string
	}
	each(t, "write unlock-tofu", map[string]repair{
		"write":       {testenv.Terraform, writingState, "saved and was read back"},
		"write-tofu":  {testenv.OpenTofu, writingState, "saved and was read back"},
		"unlock":      {testenv.Terraform, unlocking, "Released the lock"},
		"unlock-tofu": {testenv.OpenTofu, unlocking, "Released the lock"},
	}, func(t *testing.T, c repair) {
		w := newWorld(t, c.engine)
		fails := func(params Map, existing int, command, shown string) {
			t.Helper()
			w.failOnce(c.request, "refused", existing)
			result := w.Put(params)
			w.failedPlainly(result, command, shown)
			result.LogsTimes(1, c.logged)
			w.heal()
		}
		w.MustPut(harness.With(planOnly, w.imitating()))
		fails(planRun, 2, "apply", `exit\s+status\s+3`)

		// The destroy removes "b", and fails on "a".
		w.edit("test ! -e $FLAGS/indestructible", "cat titles.txt; test ${each.key} = b")
		fails(destroy, 1, "destroy", `exit\s+status\s+1`)
		w.consistent("")

		w.write("report.tf", "resource \"local_file\" \"report\" {\n  filename = \"/proc/Error message: disk/report\"\n  content = \"x\"\n}\n")
		fails(nil, 2, "apply", `Error\s+message:\s+disk`)
	})
}

// With a guard the put plans first. If that run fails, nothing has been applied, however well it is repaired.
func TestRepairedPlanIsNoApply(t *testing.T) {
	each(t, "terraform", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		w.MustPut(things("a"))
		w.failOnce(unlocking, "refused", 1)
		result := w.Put(Map{"max_destroy": 5}).Fails("at the end of .* plan", "Nothing was changed")
		w.has(result, "a")
	})
}

func TestFailedUnlockIsPardonedOnlyIfRepaired(t *testing.T) {
	each(t, "tofu", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		w.failOnce(unlocking, "refused", 2)
		w.has(w.MustPut(nil), "a", "b")

		// The lock is gone already, so only the engine's words say why it failed.
		w.failOnce(unlocking, "lost", 3)
		w.has(w.Put(things("a", "b", "c")).Fails("The state is saved and unlocked now"), "a", "b", "c")
	})
}
