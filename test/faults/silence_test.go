package faults

import (
	"net/http"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// silenceAfter accepts every request after the one that matches last, and never
// answers. Until then it refuses those that match refused. Both count only once both things exist.
func (w *world) silenceAfter(last, refused string) {
	var silenced atomic.Bool
	isLast, isRefused := harness.Matching(last), harness.Matching(refused)
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := serve
		if silenced.Load() {
			answer = silent
		} else if len(w.existing()) == 2 {
			if isLast(r) {
				silenced.Store(true)
			}
			if isRefused(r) {
				answer = faults["refused"]
			}
		}
		answer(reply, r, next)
	})
}

// givesUp waits for a put that must end by itself, and blame the server's silence.
func (w *world) givesUp(run *harness.Run, patterns ...string) *harness.Result {
	w.T.Helper()
	run.WaitFor(patterns[0])
	result := run.Wait().Fails(patterns...)
	result.LogsTimes(0, "abort|was killed")
	w.heal()
	return result
}

func TestSilenceWhileSaving(t *testing.T) {
	each(t, "terraform", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		w.impatient()
		w.silenceAfter(`tflock$`, ".") // the engine ends once its unlock is refused
		result := w.givesUp(w.StartPut(nil), "could not be saved", "no answer came", "force-unlock")
		w.followSteps(result)
		w.has(result, "a", "b")
	})
}

func TestAttemptAfterOneThatHangs(t *testing.T) {
	t.Parallel()
	w := setUps["storage"](t)
	w.Env["TF_RESOURCE_RECOVERY_TIMEOUT"] = "1m"
	w.silenceAfter(".", nothing)
	run := w.StartPut(nil)
	run.WaitFor("Uploading the state failed; trying again")
	w.heal()
	w.has(run.Wait().Succeeds(), "a", "b")
}

func TestSilenceWhileUploading(t *testing.T) {
	t.Parallel()
	w := setUps["storage"](t)
	w.impatient()
	w.silenceAfter(".", nothing)
	result := w.givesUp(w.StartPut(nil), "could not be saved", "no answer came")
	w.followSteps(result)
	w.has(result, "a", "b")
}

func TestSilenceWhileUnlocking(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.OpenTofu)
	w.impatient()
	w.silenceAfter(unlocking, unlocking)
	w.consistent(w.givesUp(w.StartPut(nil), "may have left a lock").Log)
}

func TestSilenceAfterAFailedApply(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.impatient()
	w.silenceAfter(unlocking, nothing)
	w.has(w.givesUp(w.StartPut(afterwards("exit 3")), "could not be read", "failed during apply"), "a", "b")
}
