package faults

import (
	"context"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// race runs puts that all reach their first write at the same moment, and demands that each succeeds.
func (w *world) race(meetAt string, puts ...Map) (results []*harness.Result) {
	w.T.Helper()
	var arrived atomic.Int32
	together, meet := context.WithCancel(context.Background())
	defer meet()
	w.Proxy.InterceptIf(harness.Matching("^PUT .*"+meetAt), func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		arrived.Add(1)
		<-together.Done()
		next.ServeHTTP(reply, r)
	})
	var runs []*harness.Run
	for _, params := range puts {
		runs = append(runs, w.StartPut(params))
	}
	harness.Await(w.T, "the puts to meet", func() bool { return int(arrived.Load()) >= len(puts) })
	meet()
	for _, run := range runs {
		results = append(results, run.Wait().Succeeds())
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
			s.verify(w, result)
			result.LogsTimes(0, "Released the lock")
			if result.Version.Lineage != results[0].Version.Lineage {
				t.Fatalf("the puts disagree on the lineage:\n%s", result.Log)
			}
		}
	})
}

func TestRacingPlansLeaveOneWhole(t *testing.T) {
	each(t, "first-plans over-a-plan", map[string]func(*testing.T) *world{
		"first-plans": func(t *testing.T) *world {
			w := newWorld(t, testenv.Terraform)
			w.MustPut(things("a"))
			return w
		},
		"over-a-plan": func(t *testing.T) *world {
			w := newWorld(t, testenv.OpenTofu)
			w.MustPut(things("a"))
			w.MustPut(harness.With(planOnly, things("a", "d")))
			return w
		},
	}, racePlans)
}

func racePlans(t *testing.T, setUp func(*testing.T) *world) {
	w := setUp(t)
	results := w.race("-plan/", harness.With(planOnly, things("a", "b")), harness.With(planOnly, things("a", "c")))
	if results[0].Version.PlanChecksum == results[1].Version.PlanChecksum {
		t.Fatal("both report one checksum")
	}
	stored := w.objects()[w.planKey()]
	var ran []string
	for i, result := range results {
		w.Write("reviewed", result.Version.PlanChecksum)
		if run := w.Put(harness.With(planRun, Map{"plan_checksum_file": "reviewed"})); run.OK {
			w.has(run, "a", []string{"b", "c"}[i])
			ran = append(ran, result.Version.PlanChecksum)
			w.S3.Put(w.planKey(), []byte(stored))
		} else {
			run.Fails("is not the one in `plan_checksum_file`")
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
		apply := w.startHolding(Map{"env_name": w.name})
		planner := w.StartPut(planOnly)
		planner.WaitFor("Waiting up to")
		w.raise("go")
		apply.Wait().Succeeds()
		w.has(planner.Wait().Fails("but that is a real environment"), "a", "b")
	})
}

func TestPutWithoutTheLockChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.MustPut(nil)
	w.MustPut(harness.With(planOnly, things("c")))
	winner := w.startHolding(nil)
	lock, before, existing := w.objects()[w.key()+".tflock"], w.objects()[w.planKey()], w.existing()
	w.Proxy.Requests()

	for _, params := range []Map{harness.With(Map{"delete_on_failure": true}, things("c")), destroy, planOnly, planRun} {
		result := w.Put(harness.With(Map{"lock_timeout": "0s"}, params)).Fails(`is locked by \S+@\S+ \(apply\) since \d{4}-`, "Nothing was changed")
		result.LogsTimes(0, "Creating|Destroying")
	}
	waiter := w.StartPut(things("c"))
	waiter.WaitFor(`Waiting up to`)
	w.abort(waiter, containerd).Fails("Nothing was changed")

	after := w.objects()
	if after[w.key()+".tflock"] != lock || after[w.planKey()] != before || !slices.Equal(existing, w.existing()) {
		t.Fatalf("a loser has changed something: %v", slices.Collect(maps.Keys(after)))
	}
	// The winner only saves as it goes, which it does every 20 s.
	if slices.ContainsFunc(w.Proxy.Requests(), func(request string) bool { return strings.HasPrefix(request, "DELETE") }) {
		t.Fatal("a loser has deleted something")
	}
	w.raise("go")
	w.has(winner.Wait().Succeeds(), "a", "b")
}

// A bucket has no lock, so the later writer steps aside.
func TestRacingPutsInStorage(t *testing.T) {
	t.Parallel()
	w := setUps["storage"](t)
	slow := w.startHolding(nil)
	w.MustPut(things("c"))
	winner, _ := w.Stored(w.name)
	w.raise("go")
	slow.Wait().Fails("another put wrote the state", "has no locking")
	var recorded []string
	for key, body := range w.objects() {
		recorded = append(recorded, thingsIn(t, []byte(body))...)
		if filepath.Ext(key) == ".tfstate" && body != string(winner) {
			t.Fatal("the winner's state is overwritten")
		}
	}
	slices.Sort(recorded)
	if !slices.Equal(recorded, w.existing()) {
		t.Fatalf("%v exist, but the two states have %v", w.existing(), recorded)
	}
}

// between runs a rival's put while the first put is about to take the lock for the second time.
func (w *world) between(first, rival Map) *harness.Result {
	w.T.Helper()
	arrived, release := w.hold(2, `^PUT .*tflock$`, serve)
	run := w.StartPut(first)
	harness.Await(w.T, "the put to come back for the lock", arrived)
	w.MustPut(rival)
	release()
	return run.Wait()
}

func TestDeleteOnFailureSparesWhatARivalBuilt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.MustPut(things("a"))
	result := w.between(harness.With(deleting, afterwards("exit 3")), things("a", "b", "c")).Fails("failed during apply")
	result.LogsTimes(1, "delete_on_failure destroys nothing, because another run")
	w.has(result, "a", "b", "c")
}

func TestGuardedApplyPlansAgainAfterARival(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.MustPut(things("a"))
	result := w.between(harness.With(Map{"max_destroy": 0}, things("a", "b")), things("a", "c"))
	result.LogsTimes(1, "planning again")
	w.has(result.Fails("max_destroy"), "a", "c")
}

// The state moves after plan_run has verified it, so only the engine can notice.
func TestPlanGoesStaleWhileWaitingForTheLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Terraform)
	w.MustPut(things("a"))
	w.MustPut(harness.With(planOnly, things("a", "c")))
	rival := w.startHolding(nil)
	waiter := w.StartPut(harness.With(deleting, planRun))
	waiter.WaitFor("Waiting up to")
	w.raise("go")
	rival.Wait().Succeeds()
	result := waiter.Wait().Fails("has changed since the plan was made", "Nothing was changed")
	result.LogsTimes(1, "Saved plan is stale")
	w.has(result, "a", "b")
}
