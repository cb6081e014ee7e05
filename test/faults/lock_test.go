package faults

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func TestWaitingNamesTheHolder(t *testing.T) {
	each(t, "tofu", map[string]string{"0.13": "0.13", "tofu": "tofu"}, func(t *testing.T, name string) {
		w := setUps[name](t)
		holder := w.startHolding(nil)
		waiter := w.StartPut(things("a", "b", "c"))
		waiter.WaitFor(`The state is locked by \S+@\S+ \(apply\) since \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC\. Waiting up to [45]m`)
		w.raise("go")
		holder.Wait().Succeeds()
		w.has(waiter.Wait().Succeeds(), "a", "b", "c")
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
		owner := w.Put(s.params).Fails("could not release its lock", "action: unlock")
		w.heal()
		if c.scenario == "plan_run" {
			s.params = nil
		}
		blocked := w.Put(harness.With(Map{"lock_timeout": "0s"}, s.params)).Fails("is locked by", "action: unlock")
		if a, b := unlockStep.FindString(owner.Log), unlockStep.FindString(blocked.Log); a != b {
			t.Fatalf("two different steps:\n%s\n%s", a, b)
		}

		const other = "env:/other/terraform.tfstate.tflock"
		before := w.S3.Keys()
		w.S3.Put(other, []byte(`{"ID":"other"}`))
		wrong := *blocked
		wrong.Log = strings.Replace(wrong.Log, `lock_id: "`, `lock_id: "0`, 1)
		w.unlock(&wrong).Fails("is not the one in `lock_id`", "The lock was not touched")

		unlocked := w.unlock(blocked).Succeeds()
		unlocked.LogsTimes(1, "Removed the lock")
		want := append(slices.DeleteFunc(before, func(key string) bool { return strings.HasSuffix(key, ".tflock") }), other)
		slices.Sort(want)
		w.HoldsObjects(want...)
		if unlocked.Version.EnvName != w.name {
			t.Fatalf("the version is wrong: %s", unlocked.Stdout)
		}
		w.S3.Delete(other)
		w.unlock(blocked).Succeeds().LogsTimes(1, "was not locked")
		w.has(w.MustPut(s.params), s.want...)
	})
}

func TestUnlockAfterSIGKILL(t *testing.T) {
	t.Parallel()
	w := setUps["1.5"](t)
	w.MustPut(nil)
	run := w.startHolding(nil)
	harness.Must(w.T, run.Cmd.Process.Kill())
	run.Wait()
	w.raise("go")
	w.unlock(w.Put(Map{"lock_timeout": "0s"}).Fails("is locked by")).Succeeds()
	w.has(w.MustPut(nil), "a", "b")
}

// Terraform 0.13 exits 0 when it cannot unlock.
func TestFailedUnlockAfterAGoodApply(t *testing.T) {
	t.Parallel()
	w := setUps["0.13"](t)
	var attempts atomic.Int32
	w.Proxy.InterceptIf(func(r *http.Request) bool {
		return strings.HasSuffix(r.Header.Get("X-Amz-Target"), "DeleteItem") && len(w.existing()) == 2 && attempts.Add(1) <= 2 // it retries once
	}, faults["500"])
	result := w.MustPut(nil)
	result.LogsTimes(1, "Released the lock")
	w.has(result, "a", "b")
}

// With the SDK's retries on, the second request for a lock meets the first.
func TestNoWaitingForOurOwnLock(t *testing.T) {
	each(t, "terraform", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		delete(w.BackendConfig(), "max_retries")
		w.Proxy.InterceptIf(nth(1, harness.Matching("^PUT")), faults["lost"])
		result := w.Put(Map{"lock_timeout": "30s"}).Fails("its answer was lost", "Nothing was changed")
		result.LogsTimes(0, "Waiting up to")
		w.has(result)
	})
}

// Older engines tell nothing of a lock on the http backend but its id.
func TestLockOfUnknownOwnerIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform15)
	w.useHTTP()
	w.fail("UNLOCK", "refused", 0)
	result := w.Put(nil).Fails("probably by this put")
	w.heal()
	w.has(w.unlock(result).Succeeds(), "a", "b")
}

func TestUnlockOnGCS(t *testing.T) {
	t.Parallel()
	w, server := newWorld(t, testenv.Terraform), testenv.StartGCS(t)
	w.UseServer("gcs", server)
	w.MustPut(Map{"action": "unlock", "lock_id": "1"}).LogsTimes(1, "was not locked")
	w.Lacks(w.name)

	lock := server.URL + "/upload/storage/v1/b/" + testenv.GCSBucket + "/o?uploadType=media&name=" + testenv.GCSPrefix + "/staging.tflock"
	reply, err := http.Post(lock, "application/json", bytes.NewReader([]byte(`{"Who":"someone@elsewhere","Operation":"init","Created":"2020-01-01T00:00:00Z"}`)))
	harness.Must(w.T, err)
	harness.Must(w.T, reply.Body.Close())
	blocked := w.Put(Map{"lock_timeout": "0s"}).Fails("is locked by someone@elsewhere")
	w.unlock(blocked).Fails("gcloud storage rm gs://" + testenv.GCSBucket + "/" + testenv.GCSPrefix + "/staging.tflock")

	server.Put(w.name, []byte(`{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"gcs","outputs":{},"resources":[]}`))
	w.unlock(blocked).Succeeds().LogsTimes(1, "Removed the lock")
	w.MustPut(Map{"lock_timeout": "0s"})
}
