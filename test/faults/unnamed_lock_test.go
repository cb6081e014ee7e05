package faults

import (
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// In these tests the backend does not say who holds the lock, and the engine prints the asker's details instead.

const waitingForUnnamed = `The state is locked by another run\. Waiting up to`

// timesOutOnUnnamedLock demands that a put waits for lock_timeout, and names neither a holder nor an id.
func (w *world) timesOutOnUnnamedLock() {
	w.T.Helper()
	result := w.wait(w.StartPut(Map{"lock_timeout": "8s"})).Fails(`is locked by another run\n`, "did not name the lock", "Nothing was changed")
	result.LogsTimes(1, waitingForUnnamed)
	result.LogsTimes(0, "action: unlock")
}

// outwaitsUnnamedLock demands that a put goes on once the lock has been released.
func (w *world) outwaitsUnnamedLock(release func()) *harness.Result {
	w.T.Helper()
	run := w.StartPut(nil)
	run.WaitFor(waitingForUnnamed)
	release()
	return w.wait(run).Succeeds()
}

func TestCreationLockOfPostgres(t *testing.T) {
	each(t, "terraform tofu", current, func(t *testing.T, engine testenv.Engine) {
		w, server := newWorld(t, engine), testenv.StartPostgres(t)
		w.UseServer("pg", server)
		release := server.HoldCreationLock()
		w.timesOutOnUnnamedLock()
		w.has(w.outwaitsUnnamedLock(release), "a", "b")
	})
}

// echo stands for a body that repeats the request's.
const echo = "echo"

// refuseLocks answers every request for the http backend's lock in the same way.
func (w *world) refuseLocks(status int, body string) {
	w.Proxy.InterceptIf(harness.Matching("^LOCK"), func(reply http.ResponseWriter, r *http.Request, _ http.Handler) {
		answer := []byte(body)
		if body == echo {
			answer, _ = io.ReadAll(r.Body)
		}
		reply.WriteHeader(status)
		_, _ = reply.Write(answer)
	})
}

func TestUnnamedHTTPLock(t *testing.T) {
	type refusal struct {
		engine testenv.Engine
		status int
		body   string
	}
	each(t, "terraform tofu-409 tofu-echo", map[string]refusal{
		"terraform":       {testenv.Terraform, http.StatusLocked, ""},
		"terraform-no-id": {testenv.Terraform, http.StatusConflict, `{"message": "locked"}`},
		"tofu":            {testenv.OpenTofu, http.StatusLocked, ""},
		"tofu-409":        {testenv.OpenTofu, http.StatusConflict, ""},
		"tofu-no-id":      {testenv.OpenTofu, http.StatusLocked, `{"message": "locked"}`},
		"tofu-echo":       {testenv.OpenTofu, http.StatusLocked, echo},
		"1.5":             {testenv.Terraform15, http.StatusLocked, "<html>Locked</html>"},
	}, func(t *testing.T, r refusal) {
		w := newWorld(t, r.engine)
		w.useHTTP()
		w.refuseLocks(r.status, r.body)
		w.timesOutOnUnnamedLock()
		w.wait(w.StartPut(Map{"action": "unlock", "lock_id": "1"})).Fails("does not name the lock")
		aborted := w.StartPut(nil)
		aborted.WaitFor(waitingForUnnamed)
		w.abort(aborted, containerd)
		if requests := w.Proxy.Requests(); slices.Contains(requests, "UNLOCK /lock") {
			t.Fatalf("another run's lock was removed: %v", requests)
		}
		w.has(w.outwaitsUnnamedLock(w.heal), "a", "b")
	})
}

// The put cannot tell its own lock from a rival's, so it must neither remove it nor call the unlock repaired.
func TestFailedUnlockOfAnUnnamedLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.useHTTP()
	var unlocks atomic.Int32
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.Method == "UNLOCK" && unlocks.Add(1) == 1:
			reply.WriteHeader(http.StatusForbidden)
		case r.Method == "LOCK" && w.Locked():
			reply.WriteHeader(http.StatusLocked)
		default:
			next.ServeHTTP(reply, r)
		}
	})
	result := w.wait(w.StartPut(nil)).Fails("does not say whose lock it is")
	w.consistent(result.Log)
	if !w.Locked() {
		t.Fatalf("a lock of unknown owner was removed:\n%s", result.Log)
	}
}
