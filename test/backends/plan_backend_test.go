package backends

import (
	"maps"
	"net/http"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// keepPlansApart gives a resource a bucket for its plans, on a server of its own.
func keepPlansApart(r *harness.Resource) *testenv.S3 {
	plans := testenv.StartS3(r.T)
	r.Source["plan_backend_type"], r.Source["plan_backend_config"] = "s3", testenv.S3BackendConfig(plans.URL, r.Engine)
	return plans
}

func TestReadOnlyRoleCanPlan(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		r := on(t, "s3", engine)
		r.Source["env_name"] = "prod"
		r.MustPut(nil)
		plans := keepPlansApart(r)

		r.Proxy.InterceptIf(harness.Matching(`^(PUT|POST|DELETE)`), harness.S3Error(http.StatusForbidden))
		r.MustPut(Map{"plan_only": true})
		planned := r.MustPut(Map{"plan_only": true, "plan_name": "3", "vars": Map{"greeting": "planned"}})
		r.MustGet(planned.Version).Wrote("plan.txt", "planned")
		r.Proxy.Intercept(nil)

		r.MustGet(r.MustPut(Map{"plan_run": true, "plan_name": "3"}).Version).Wrote("metadata", "planned")
		r.MustPut(Map{"action": "discard"})
		r.HoldsObjects(harness.S3Key("prod"))
		if left := plans.Keys(); len(left) > 0 {
			t.Fatalf("the plans' bucket still holds %q", left)
		}
	})
}

func TestSingleStatesShareAPlanBackend(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		ours, theirs := on(t, "http", engine), on(t, "http", engine)
		ours.Put(Map{"plan_only": true}).Fails("holds one state", "plan_backend_type")
		plans := keepPlansApart(ours)
		theirs.Source["plan_backend_type"], theirs.Source["plan_backend_config"] = "s3", ours.Source["plan_backend_config"]
		planned := ours.MustPut(Map{"plan_only": true, "plan_name": "3"}).Version

		// Neither root has a state yet, and their changes are the same, so only the place of the state tells them apart.
		const anotherRoots = "holds a plan that was made for another state"
		theirs.Put(Map{"plan_run": true, "plan_name": "3"}).Fails(anotherRoots)
		theirs.Put(Map{"plan_only": true, "plan_name": "3"}).Fails(anotherRoots, "`plan_backend_config`")
		theirs.Put(Map{"require_plan": true}).Fails("found no saved plan")
		theirs.Put(Map{"require_plan": true, "plan_name": "3"}).Fails(anotherRoots)
		theirs.MustPut(Map{"action": "discard", "plan_name": "3"}).Logs("There is no saved plan")
		theirs.MustPut(Map{"plan_only": true, "plan_name": "4", "max_plan_age": "1ms"})
		theirs.MustGet(planned).Logs("no review files")
		theirs.Lacks("default")

		// The step that a put prints for a plan's lock reaches the plans' backend.
		lock := harness.S3Key("default-plan-3") + ".tflock"
		plans.Put(lock, []byte(`{"ID":"left","Operation":"state-push","Who":"root@elsewhere","Created":"2026-01-01T00:00:00Z"}`))
		ours.Put(Map{"action": "discard", "plan_name": "3", "lock_timeout": "0s"}).Fails(`env_name: "?default-plan-3`)
		unlocked := ours.MustPut(Map{"action": "unlock", "env_name": "default-plan-3", "lock_id": "left"}).Logs("Removed the lock")
		if unlocked.Version.EnvName != "default" {
			t.Fatalf("unlock answered %+v", unlocked.Version)
		}

		ours.MustGet(planned).Wrote("plan.txt", "hello")
		ours.MustGet(ours.MustPut(Map{"plan_run": true, "plan_name": "3"}).Version).Wrote("metadata", "hello")
	})
}

func TestPlanBackendIsNamedInItsFailures(t *testing.T) {
	t.Parallel()
	r := on(t, "s3", testenv.Terraform)
	r.Source["env_name"] = "prod"
	keepPlansApart(r)
	r.Source["plan_backend_config"].(Map)["bucket"] = "misspelt"
	r.Put(Map{"plan_only": true}).Fails("plan_backend_config")
	r.HoldsObjects()
}

func TestPlanBackendsOfOtherKinds(t *testing.T) {
	plansIn := func(backend string) func(*testing.T, *harness.Resource) {
		return func(t *testing.T, r *harness.Resource) {
			plans := on(t, backend, r.Engine)
			r.Source["plan_backend_type"], r.Source["plan_backend_config"] = backend, plans.BackendConfig()
		}
	}
	hostedPlans := func(backend string, workspaces Map) func(*testing.T, *harness.Resource) {
		return func(t *testing.T, r *harness.Resource) {
			server := testenv.StartHosted(t)
			r.Source["plan_backend_type"], r.Source["plan_backend_config"] = backend, server.BackendConfig(workspaces)
			maps.Copy(r.Env, server.Env)
		}
	}
	cases := map[string]func(*testing.T, *harness.Resource){
		"pg": plansIn("pg"), "consul": plansIn("consul"),
		"cloud": hostedPlans("cloud", Map{"tags": []string{"plans"}}), "remote": hostedPlans("remote", Map{"prefix": "plans-"}),
		"beside storage": func(_ *testing.T, r *harness.Resource) {
			r.UseStorage()
			keepPlansApart(r)
		},
		"gcs, beside a flag that only s3 takes": func(t *testing.T, r *harness.Resource) {
			plansIn("gcs")(t, r)
			r.Source["env"] = Map{"TF_CLI_ARGS_init": "-backend-config=max_retries=2"}
		},
	}
	if testenv.Sampled() {
		maps.DeleteFunc(cases, func(name string, _ func(*testing.T, *harness.Resource)) bool { return name != "beside storage" })
	}
	t.Parallel()
	for name, setUp := range cases {
		t.Run(name, func(t *testing.T) {
			harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
				r := on(t, "s3", engine)
				r.Source["env_name"] = "prod"
				setUp(t, r)
				r.MustGet(r.MustPut(Map{"plan_only": true, "plan_name": "3"}).Version).Wrote("plan.txt", "hello")
				r.Lacks("prod-plan-3")
				r.MustPut(Map{"require_plan": true}).Logs(`reviewed as the plan "3"`)
				r.Put(Map{"plan_run": true, "plan_name": "3"}).Fails("there is no saved plan")
			})
		})
	}
}
