package faults

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func TestWaitingNamesTheHolder(t *testing.T) {
	each(t, "tofu", map[string]string{"0.13": "0.13", "tofu": "tofu"}, func(t *testing.T, name string) {
		w := setUps[name](t)
		holder := w.start(holding)
		holder.WaitFor(isHolding)
		waiter := w.start(things("a", "b", "c"))
		waiter.WaitFor(`The state is locked by \S+@\S+ \(apply\) since \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC\. Waiting up to [45]m`)
		w.raise("go")
		w.succeeded(holder.Wait())
		w.has(w.succeeded(waiter.Wait()), "a", "b", "c")
	})
}

// Each case leaves a real lock, because the backend refuses to delete it.
func TestPrintedUnlockStep(t *testing.T) {
	type left struct {
		engine   testenv.Engine
		scenario string
		refused  string
	}
	each(t, "creating plan", map[string]left{
		"creating":      {testenv.Terraform, "apply", `(PUT|DELETE) .*tfstate$|DELETE`},
		"creating-tofu": {testenv.OpenTofu, "apply", `(PUT|DELETE) .*tfstate$|DELETE`},
		"applying":      {testenv.OpenTofu, "plan_run", `DELETE .*staging/.*tflock`},
		"plan":          {testenv.Terraform, "plan_only", `DELETE .*-plan/.*tflock`},
	}, func(t *testing.T, c left) {
		w, s := newWorld(t, c.engine), scenarios[c.scenario]
		s.setUp(w)
		w.impatient()
		w.fail(c.refused, "refused", 0)
		owner := w.failed(w.Put(w.inputs, s.params), "could not release its lock", "action: unlock")
		w.heal()
		if c.scenario == "plan_run" {
			s.params = nil
		}
		blocked := w.failed(w.Put(w.inputs, with(Map{"lock_timeout": "0s"}, s.params)), "is locked by", "action: unlock")
		if a, b := unlockStep.FindString(owner.Log), unlockStep.FindString(blocked.Log); a != b {
			t.Fatalf("two different steps:\n%s\n%s", a, b)
		}

		const other = "env:/other/terraform.tfstate.tflock"
		before := w.S3.Keys()
		w.S3.Put(other, []byte(`{"ID":"other"}`))
		wrong := *blocked
		wrong.Log = strings.Replace(wrong.Log, `lock_id: "`, `lock_id: "0`, 1)
		w.failed(w.unlock(&wrong), "is not the one in lock_id", "The lock was not touched")

		unlocked := w.succeeded(w.unlock(blocked))
		w.logged(unlocked, 1, "Removed the lock")
		want := append(slices.DeleteFunc(before, func(key string) bool { return strings.HasSuffix(key, ".tflock") }), other)
		if slices.Sort(want); !slices.Equal(want, w.S3.Keys()) || unlocked.Version.EnvName != w.name {
			t.Fatalf("the bucket holds %v, not %v, or the version is wrong: %s", w.S3.Keys(), want, unlocked.Stdout)
		}
		w.S3.Delete(other)
		w.logged(w.succeeded(w.unlock(blocked)), 1, "was not locked")
		w.has(w.succeed(s.params), s.want...)
	})
}

func TestUnlockAfterSIGKILL(t *testing.T) {
	t.Parallel()
	w := setUps["1.5"](t)
	w.succeed(nil)
	run := w.start(holding)
	run.WaitFor(isHolding)
	w.must(run.Cmd.Process.Kill())
	run.Wait()
	w.raise("go")
	w.succeeded(w.unlock(w.failed(w.Put(w.inputs, Map{"lock_timeout": "0s"}), "is locked by")))
	w.has(w.succeed(nil), "a", "b")
}

// Terraform 0.13 exits 0 when it cannot unlock.
func TestFailedUnlockAfterAGoodApply(t *testing.T) {
	t.Parallel()
	w := setUps["0.13"](t)
	var attempts atomic.Int32
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.Header.Get("X-Amz-Target"), "DeleteItem") && len(w.existing()) == 2 && attempts.Add(1) <= 2 { // it retries once
			next = failing("500")
		}
		next.ServeHTTP(reply, r)
	})
	result := w.succeed(nil)
	w.logged(result, 1, "Released the lock")
	w.has(result, "a", "b")
}

// With the SDK's retries on, the second request for a lock meets the first.
func TestNoWaitingForOurOwnLock(t *testing.T) {
	each(t, "terraform", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		delete(w.backend(), "max_retries")
		var once sync.Once
		w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
			serve := harness.Interceptor(func(reply http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(reply, r) })
			if r.Method == http.MethodPut {
				once.Do(func() { serve = faults["lost"] })
			}
			serve(reply, r, next)
		})
		result := w.failed(w.Put(w.inputs, Map{"lock_timeout": "30s"}), "its answer was lost", "Nothing was changed")
		w.logged(result, 0, "Waiting up to")
		w.has(result)
	})
}

// useHTTP keeps the state in an http backend behind the proxy.
func (w *world) useHTTP() {
	server := testenv.StartHTTPBackend(w.t)
	w.Proxy = harness.StartProxy(w.t, server.Handler)
	server.URL, w.stored, w.locked = w.Proxy.URL, server.Get, server.Locked
	w.Source["env_name"], w.Source["backend_type"], w.Source["backend_config"] = "default", "http", server.BackendConfig()
}

// Older engines tell nothing of a lock on the http backend but its id.
func TestLockOfUnknownOwnerIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform15)
	w.useHTTP()
	w.fail("UNLOCK", "refused", 0)
	result := w.failed(w.Put(w.inputs, nil), "probably by this put")
	w.heal()
	w.has(w.succeeded(w.unlock(result)), "a", "b")
}

func TestUnlockOnGCS(t *testing.T) {
	t.Parallel()
	w, server := newWorld(t, testenv.Terraform), testenv.StartGCS(t)
	w.Source["backend_type"], w.Source["backend_config"] = "gcs", server.BackendConfig()
	w.logged(w.succeed(Map{"action": "unlock", "lock_id": "1"}), 1, "was not locked")
	if _, created := server.Get(w.name); created {
		t.Fatal("looking for the lock has created the workspace")
	}

	lock := server.URL + "/upload/storage/v1/b/" + testenv.GCSBucket + "/o?uploadType=media&name=" + testenv.GCSPrefix + "/staging.tflock"
	reply, err := http.Post(lock, "application/json", bytes.NewReader([]byte(`{"Who":"someone@elsewhere","Operation":"init","Created":"2020-01-01T00:00:00Z"}`)))
	w.must(err)
	w.must(reply.Body.Close())
	blocked := w.failed(w.Put(w.inputs, Map{"lock_timeout": "0s"}), "is locked by someone@elsewhere")
	w.failed(w.unlock(blocked), "gcloud storage rm gs://"+testenv.GCSBucket+"/"+testenv.GCSPrefix+"/staging.tflock")

	server.Put(w.name, []byte(`{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"gcs","outputs":{},"resources":[]}`))
	w.logged(w.succeeded(w.unlock(blocked)), 1, "Removed the lock")
	w.succeed(Map{"lock_timeout": "0s"})
}
