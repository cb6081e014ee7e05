package faults

import (
	"syscall"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// The lock conflict and the abort are in race_test.go and abort_test.go.

var deleting = Map{"delete_on_failure": true}

func TestDeleteOnFailureDestroys(t *testing.T) {
	each(t, "tofu storage", map[string]string{"0.13": "0.13", "tofu": "tofu", "storage": "storage"}, func(t *testing.T, name string) {
		w := setUps[name](t)
		result := w.Put(harness.With(deleting, afterwards("exit 3"))).Fails("failed during apply", "delete_on_failure then destroyed the environment")
		result.LogsTimes(2, `thing\["."\]: Destruction complete`)
		w.has(result)
		w.HoldsObjects()
	})
}

func TestDeleteOnFailureAfterASavedPlan(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.MustPut(harness.With(planOnly, afterwards("exit 3")))
	w.has(w.Put(harness.With(deleting, planRun)).Fails("then destroyed the environment"))
	w.HoldsObjects()
}

func TestDeleteOnFailureReportsBothErrors(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.raise("indestructible")
	result := w.Put(harness.With(deleting, afterwards("exit 3")))
	result.Fails("^Error: .* failed during apply", "and delete_on_failure could not clean up: .* failed during destroy", "has 2 resource instances")
	result.LogsTimes(1, `(?s)exit status 3.*indestructible.*exit\s+status\s+1.*\nError: Terraform`)
	w.has(result, "a", "b")
}

func TestDeleteOnFailureSparesWhatItDidNotChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.MustPut(things("a"))
	spared := func(params Map, cause string, keys ...string) {
		t.Helper()
		result := w.Put(harness.With(deleting, params)).Fails(cause, "Nothing was changed")
		result.LogsTimes(0, "Destroying")
		w.has(result, keys...)
	}
	spared(planRun, "there is no saved plan", "a")
	spared(harness.With(Map{"max_destroy": 0}, things("c")), "max_destroy", "a")

	w.MustPut(harness.With(planOnly, things("a", "c")))
	stale := w.objects()[w.planKey()]
	w.MustPut(nil)
	w.S3.Put(w.planKey(), []byte(stale))
	spared(planRun, "has changed since the plan was made", "a", "b")

	// A plan that fails part of the way prints what it would have done, and that is not doing it.
	w.write("broken.tf", "resource \"terraform_data\" \"broken\" {\n  input = tonumber(terraform_data.thing[\"a\"].id)\n}\n")
	spared(Map{"vars": Map{"things": []string{"a", "c"}, "note": "x\nfake.resource: Creating...\n"}}, "failed during apply", "a", "b")
}

func TestDeleteOnFailureSparesAfterACrash(t *testing.T) {
	t.Parallel()
	t.Run("engine", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, testenv.Terraform)
		w.MustPut(things("a"))
		run := w.startHolding(deleting)
		signalBelow(run, "terraform apply", syscall.SIGKILL)
		result := run.Wait().Fails("was killed", `Created but not in the state, so import or delete: terraform_data.thing\["b"\]`, "The state is still locked")
		result.LogsTimes(1, "delete_on_failure destroys nothing, because a crash")
		w.unlock(result).Succeeds()
		if w.Locked() || len(w.existing()) != 2 {
			t.Fatalf("it is locked, or has only %v", w.existing())
		}
	})
	t.Run("provider", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, testenv.OpenTofu)
		w.module("files")
		run := w.StartPut(harness.With(deleting, Map{"vars": Map{"linger": "10m"}}))
		run.WaitFor("linger: Creating")
		signalBelow(run, "terraform-provider-time", syscall.SIGKILL)
		result := run.Wait().Fails("crashed")
		result.LogsTimes(1, "delete_on_failure destroys nothing, because a crash")
		w.has(result, "a", "b")
	})
}

func TestCrashBehindAnotherErrorIsNoticed(t *testing.T) {
	each(t, "0.13 terraform tofu", setUps, func(t *testing.T, setUp func(*testing.T) *world) {
		w := setUp(t)
		w.module("files")
		w.write("first.tf", "resource \"local_file\" \"bad\" {\n  filename = \"/proc/nope/x\"\n  content = \"x\"\n}\n")
		run := w.StartPut(harness.With(deleting, Map{"vars": Map{"linger": "10m"}}))
		run.WaitFor("linger: Creating")
		signalBelow(run, "terraform-provider-time", syscall.SIGKILL)
		w.has(run.Wait().Fails("crashed").Logs("destroys nothing, because a crash"), "a", "b")
	})
}
