package faults

import (
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// race runs puts that all reach their first write at the same moment, and demands that each succeeds.
func (w *world) race(meetAt string, puts ...Map) (results []*harness.Result) {
	w.t.Helper()
	var arrived atomic.Int32
	var once sync.Once
	together := make(chan struct{})
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, meetAt) {
			if int(arrived.Add(1)) == len(puts) {
				once.Do(func() { close(together) })
			}
			select {
			case <-together:
			case <-time.After(time.Minute):
				w.t.Error("the puts never met")
			}
		}
		next.ServeHTTP(reply, r)
	})
	var runs []*harness.Run
	for _, params := range puts {
		runs = append(runs, w.start(params))
	}
	for _, run := range runs {
		results = append(results, w.succeeded(run.Wait()))
	}
	return results
}

func TestRacingPutsAllSucceed(t *testing.T) {
	type race struct {
		scenario string
		engine   testenv.Engine
	}
	each(t, "create migrate move", map[string]race{
		"create":      {"apply", testenv.Terraform},
		"create-tofu": {"apply", testenv.OpenTofu},
		"migrate":     {"migration", testenv.Terraform},
		"move":        {"move", testenv.OpenTofu},
	}, func(t *testing.T, r race) {
		w, s := newWorld(t, r.engine), scenarios[r.scenario]
		s.setUp(w)
		params := Map{"delete_on_failure": true}
		results := w.race(".tflock", params, params, params)
		for _, result := range results {
			w.has(result, s.want...)
			w.logged(result, 0, "Released the lock")
			if result.Version.Lineage != results[0].Version.Lineage || !s.verify(w, result) {
				t.Fatalf("the puts disagree, or the bucket holds %v:\n%s", w.S3.Keys(), result.Log)
			}
		}
	})
}

func TestRacingPlansLeaveOneWhole(t *testing.T) {
	each(t, "first-plans over-a-plan", map[string]func(*testing.T) *world{
		"first-plans": func(t *testing.T) *world {
			w := newWorld(t, testenv.Terraform)
			w.succeed(things("a"))
			return w
		},
		"over-a-plan": func(t *testing.T) *world {
			w := newWorld(t, testenv.OpenTofu)
			w.succeed(things("a"))
			w.succeed(with(planOnly, things("a", "d")))
			return w
		},
	}, racePlans)
}

func racePlans(t *testing.T, setUp func(*testing.T) *world) {
	w := setUp(t)
	results := w.race("-plan/", with(planOnly, things("a", "b")), with(planOnly, things("a", "c")))
	if results[0].Version.PlanChecksum == results[1].Version.PlanChecksum {
		t.Fatal("both report one checksum")
	}
	stored := w.objects()[w.planKey()]
	var ran []string
	for i, result := range results {
		w.write("../reviewed", result.Version.PlanChecksum)
		if run := w.Put(w.inputs, with(planRun, Map{"plan_checksum_file": "reviewed"})); run.OK {
			w.has(run, "a", []string{"b", "c"}[i])
			ran = append(ran, result.Version.PlanChecksum)
			w.S3.Put(w.planKey(), []byte(stored))
		} else {
			w.failed(run, "is not the one in plan_checksum_file")
		}
	}
	if len(ran) != 1 {
		t.Fatalf("the plans that ran: %v", ran)
	}
}

// Until its first apply has written, a real environment looks like a vacant place for a plan.
func TestPlanSparesAnEnvironmentInItsFirstApply(t *testing.T) {
	each(t, "terraform tofu", current, func(t *testing.T, engine testenv.Engine) {
		w := newWorld(t, engine)
		w.name = "staging-plan"
		apply := w.start(with(Map{"env_name": w.name}, holding))
		apply.WaitFor(isHolding)
		planner := w.start(planOnly)
		planner.WaitFor("Waiting up to")
		w.raise("go")
		w.succeeded(apply.Wait())
		w.has(w.failed(planner.Wait(), "but that is a real environment"), "a", "b")
	})
}

func TestPutWithoutTheLockChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.succeed(nil)
	w.succeed(with(planOnly, things("c")))
	winner := w.start(holding)
	winner.WaitFor(isHolding)
	lock, before, existing := w.objects()[w.key()+".tflock"], w.objects()[w.planKey()], w.existing()
	w.Proxy.Requests()

	for _, params := range []Map{with(Map{"delete_on_failure": true}, things("c")), destroy, planOnly, planRun} {
		result := w.failed(w.Put(w.inputs, with(Map{"lock_timeout": "0s"}, params)), `is locked by \S+@\S+ \(apply\) since \d{4}-`, "Nothing was changed")
		w.logged(result, 0, "Creating|Destroying")
	}
	waiter := w.start(things("c"))
	waiter.WaitFor(`Waiting up to`)
	w.failed(w.abort(waiter, containerd), "Nothing was changed")

	after := w.objects()
	if after[w.key()+".tflock"] != lock || after[w.planKey()] != before || !slices.Equal(existing, w.existing()) {
		t.Fatalf("a loser has changed something: %v", slices.Collect(maps.Keys(after)))
	}
	// The winner only saves as it goes, which it does every 20 s.
	if slices.ContainsFunc(w.Proxy.Requests(), func(request string) bool { return strings.HasPrefix(request, "DELETE") }) {
		t.Fatal("a loser has deleted something")
	}
	w.raise("go")
	w.has(w.succeeded(winner.Wait()), "a", "b")
}

// A bucket has no lock, so the later writer steps aside.
func TestRacingPutsInStorage(t *testing.T) {
	t.Parallel()
	w := setUps["storage"](t)
	slow := w.start(holding)
	slow.WaitFor(isHolding)
	w.succeed(things("c"))
	winner, _ := w.stored()
	w.raise("go")
	w.failed(slow.Wait(), "another put wrote the state", "has no locking")
	var recorded []string
	for key, body := range w.objects() {
		if recorded = append(recorded, thingsIn(t, []byte(body))...); filepath.Ext(key) == ".tfstate" && body != string(winner) {
			t.Fatal("the winner's state is overwritten")
		}
	}
	if slices.Sort(recorded); !slices.Equal(recorded, w.existing()) {
		t.Fatalf("%v exist, but the two states have %v", w.existing(), recorded)
	}
}

// between runs a rival's put while the first put is about to take the lock for the second time.
func (w *world) between(first, rival Map) *harness.Result {
	w.t.Helper()
	var locks atomic.Int32
	paused, resume := make(chan struct{}), make(chan struct{})
	w.Proxy.Intercept(func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".tflock") && locks.Add(1) == 2 {
			close(paused)
			<-resume
		}
		next.ServeHTTP(reply, r)
	})
	run := w.start(first)
	func() {
		defer close(resume)
		select {
		case <-paused:
		case <-time.After(time.Minute):
			w.t.Fatalf("the put never came back for the lock:\n%s", run.LogSoFar())
		}
		w.succeed(rival)
	}()
	return run.Wait()
}

func TestDeleteOnFailureSparesWhatARivalBuilt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.succeed(things("a"))
	result := w.failed(w.between(with(deleting, afterwards("exit 3")), things("a", "b", "c")), "failed during apply")
	w.logged(result, 1, "delete_on_failure destroys nothing, because another run")
	w.has(result, "a", "b", "c")
}

func TestGuardedApplyPlansAgainAfterARival(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.succeed(things("a"))
	result := w.between(with(Map{"max_destroy": 0}, things("a", "b")), things("a", "c"))
	w.logged(result, 1, "planning again")
	w.has(w.failed(result, "max_destroy"), "a", "c")
}

// The state moves after plan_run has verified it, so only the engine can notice.
func TestPlanGoesStaleWhileWaitingForTheLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.succeed(things("a"))
	w.succeed(with(planOnly, things("a", "c")))
	rival := w.start(holding)
	rival.WaitFor(isHolding)
	waiter := w.start(with(deleting, planRun))
	waiter.WaitFor("Waiting up to")
	w.raise("go")
	w.succeeded(rival.Wait())
	result := w.failed(waiter.Wait(), "has changed since the plan was made", "Nothing was changed")
	w.logged(result, 1, "Saved plan is stale")
	w.has(result, "a", "b")
}
