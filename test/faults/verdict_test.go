package faults

import (
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// These tests are about verdicts that must not depend on how the engine's output looks.

func withApplyFlag(flag string) Map { return Map{"env": Map{"TF_CLI_ARGS_apply": flag}} }

func TestConciseHidesNoChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.OpenTofu)
	concise := harness.With(deleting, withApplyFlag("-concise"))
	result := w.Put(harness.With(concise, afterwards("exit 3"))).Fails("Some resources may have been changed. .* has 3 resource instances")
	w.has(result.LogsTimes(0, "Nothing was changed").Logs("destroys nothing, because -concise"), "a", "b")

	// A destroy provisioner that fails has run, and yet moves no serial.
	w.raise("indestructible")
	w.Put(Map{"action": "destroy", "env": Map{"TF_CLI_ARGS_destroy": "-concise"}}).Fails("may have been changed")
}

func TestJSONOutputChangesNoVerdict(t *testing.T) {
	each(t, "terraform tofu", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		json := harness.With(deleting, withApplyFlag("-json"))

		holder := w.startHolding(nil)
		waiter := w.StartPut(harness.With(json, things("a", "b", "c")))
		waiter.WaitFor(`The state is locked by \S+@\S+ \(apply\)`)
		w.raise("go")
		holder.Wait().Succeeds()
		w.has(waiter.Wait().Succeeds().Logs(`Applied "staging": 1 added, 0 changed, 1 destroyed`), "a", "b", "c")

		// A backend that fails once at the end is no reason to roll back.
		w.failOnce(unlocking, "refused", 2)
		w.has(w.MustPut(json), "a", "b")
		w.failOnce(writingState, "refused", 1)
		w.has(w.MustPut(harness.With(json, things("a"))), "a")

		w.has(w.Put(harness.With(json, afterwards("exit 3"))).Fails("failed during apply", "then destroyed the environment"))
	})
}

// A wrapper rewords the engine's errors, as a later release might.
func TestUnknownWordingStillWaitsForTheLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	holder := w.startHolding(nil)
	wrapper := t.TempDir()
	harness.WriteProgram(t, filepath.Join(wrapper, "terraform"), `[ "$1" = apply ] || exec `+w.Engine.Path(t)+` "$@"
echo "applying with $*" >&2
case "$*" in *-lock-timeout=0s*) ;; *) echo "now-waiting"; esac
`+w.Engine.Path(t)+` "$@" 2>/dev/null || { echo "Error: Somebody else is busy" >&2; exit 1; }`)
	w.Env["PATH"] = wrapper + ":/usr/bin:/bin"

	w.Put(Map{"lock_timeout": "0s"}).Fails("failed during apply; its error is above", "Nothing was changed")
	waiter := w.StartPut(things("a", "b", "c"))
	waiter.WaitFor("now-waiting")
	w.raise("go")
	holder.Wait().Succeeds()
	w.has(waiter.Wait().Succeeds().Logs(`-lock-timeout=4m5\d`), "a", "b", "c")
}

func TestAbortDuringAnOutageNamesWhatWasCreated(t *testing.T) {
	each(t, "refusing silent", map[string]harness.Interceptor{"refusing": faults["refused"], "silent": silent}, func(t *testing.T, outage harness.Interceptor) {
		w := newWorld(t, testenv.Terraform)
		run := w.startHolding(nil)
		w.Proxy.Intercept(outage)
		w.abort(run, containerd).Fails(`could not be saved|state may be unsaved`, `reported as created: .*thing\["a"\]`, `thing\["b"\]`)
	})
}

// The rival gets the lock the moment that the failed apply lets go of it, and has written before the put reads the state.
func TestDeleteOnFailureSparesAStateThatItCannotAccountFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	run := w.StartPut(harness.With(deleting, afterwards(waitForGo+"; exit 3")))
	run.WaitFor(isHolding)
	arrived, release := w.hold(1, unlocking, func(reply http.ResponseWriter, _ *http.Request, _ http.Handler) {
		reply.WriteHeader(http.StatusNoContent)
	})
	w.raise("go")
	harness.Await(t, "the apply to unlock", arrived)
	w.S3.Delete(w.key() + ".tflock")
	w.MustPut(things("a", "b", "c"))
	release()
	result := run.Wait().Fails("failed during apply")
	w.has(result.Logs(`destroys nothing, because another run has written terraform_data.thing\["c"\]`), "a", "b", "c")
}

// The look for our own lock takes the lock, so ending it early would leave one.
func TestSlowBackendIsGivenTimeToUnlock(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	var refused atomic.Bool
	var delayed atomic.Int32
	isUnlock := harness.Matching(unlocking)
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		if isUnlock(r) && len(w.existing()) == 2 && !refused.Swap(true) {
			faults["refused"](reply, r, next)
			return
		}
		if refused.Load() && delayed.Add(1) <= 3 {
			time.Sleep(7 * time.Second)
		}
		next.ServeHTTP(reply, r)
	})
	w.has(w.MustPut(nil), "a", "b")
}
