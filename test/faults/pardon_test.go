package faults

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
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

// failOnce refuses the first request that matches, once so many things exist.
func (w *world) failOnce(method, suffix, kind string, existing int) {
	var done atomic.Bool
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == method && strings.HasSuffix(r.URL.Path, suffix) && len(w.existing()) == existing && !done.Swap(true) {
			faults[kind](reply, r, next)
		} else {
			next.ServeHTTP(reply, r)
		}
	})
}

// failedPlainly demands the verdict of an ordinary failure, with the engine's error above it.
func (w *world) failedPlainly(result *harness.Result, command, shown string) {
	w.t.Helper()
	w.failed(result, fmt.Sprintf("^Error: (Terraform|OpenTofu) .* failed during %s; its error is above\n", command))
	w.logged(result, 1, `(?s)\nError: .*`+shown+`.*\nError: (Terraform|OpenTofu) `)
	w.logged(result, 0, "left no copy|saved and unlocked now")
}

func TestProviderErrorFailsThePut(t *testing.T) {
	each(t, "terraform", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		w.module("provider-error-text")
		w.failedPlainly(w.Put(w.inputs, nil), "apply", `Error\s+message:\s+disk`)
	})
}

func TestProvisionerCannotSpeakForTheEngine(t *testing.T) {
	each(t, "0.13 tofu storage", setUps, func(t *testing.T, setUp func(*testing.T) *world) {
		w := setUp(t)
		result := w.Put(w.inputs, w.imitating())
		w.failedPlainly(result, "apply", `exit\s+status\s+3`)
		w.has(result, "a", "b")
	})
}

func TestRepairHidesNoOtherError(t *testing.T) {
	type repair struct {
		engine         testenv.Engine
		method, suffix string
		logged         string
	}
	each(t, "write unlock-tofu", map[string]repair{
		"write":       {testenv.Terraform, http.MethodPut, ".tfstate", "saved and was read back"},
		"write-tofu":  {testenv.OpenTofu, http.MethodPut, ".tfstate", "saved and was read back"},
		"unlock":      {testenv.Terraform, http.MethodDelete, ".tflock", "Released the lock"},
		"unlock-tofu": {testenv.OpenTofu, http.MethodDelete, ".tflock", "Released the lock"},
	}, func(t *testing.T, c repair) {
		w := newWorld(t, c.engine)
		fails := func(params Map, existing int, command, shown string) {
			t.Helper()
			w.failOnce(c.method, c.suffix, "refused", existing)
			result := w.Put(w.inputs, params)
			w.failedPlainly(result, command, shown)
			w.logged(result, 1, c.logged)
			w.heal()
		}
		w.succeed(with(planOnly, w.imitating()))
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
		w.succeed(things("a"))
		w.failOnce(http.MethodDelete, ".tflock", "refused", 1)
		result := w.failed(w.Put(w.inputs, Map{"max_destroy": 5}), "at the end of .* plan", "Nothing was changed")
		w.has(result, "a")
	})
}

func TestFailedUnlockIsPardonedOnlyIfRepaired(t *testing.T) {
	each(t, "tofu", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		w.failOnce(http.MethodDelete, ".tflock", "refused", 2)
		w.has(w.succeed(nil), "a", "b")

		// The lock is gone already, so only the engine's words say why it failed.
		w.failOnce(http.MethodDelete, ".tflock", "lost", 3)
		w.has(w.failed(w.Put(w.inputs, things("a", "b", "c")), "The state is saved and unlocked now"), "a", "b", "c")
	})
}
