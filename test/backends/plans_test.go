package backends

import (
	"bytes"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// Each pull request changes one of these, so that two reviews have no change in common.
const independentOutputs = `
variable "a" { default = "live" }
variable "b" { default = "live" }
output "a" { value = var.a }
output "b" { value = var.b }
`

func TestPlansCoexist(t *testing.T) {
	type setUp func(*testing.T, testenv.Engine) *harness.Resource
	backends := map[string]setUp{
		"remote": func(t *testing.T, engine testenv.Engine) *harness.Resource {
			r, server := onHosted(t, "remote", engine, Map{"prefix": "app-"})
			r.Stored = func(name string) ([]byte, bool) { return server.Get("app-" + name) }
			return r
		},
		"cloud": func(t *testing.T, engine testenv.Engine) *harness.Resource {
			r, _ := onHosted(t, "cloud", engine, Map{"tags": []string{"app"}})
			return r
		},
	}
	for _, name := range []string{"s3", "gcs", "azurerm", "pg", "consul", "kubernetes", "local"} {
		backends[name] = func(t *testing.T, engine testenv.Engine) *harness.Resource { return on(t, name, engine) }
	}
	if testenv.Sampled() {
		backends = map[string]setUp{"gcs": backends["gcs"]}
	}
	t.Parallel()
	for name, setUp := range backends {
		t.Run(name, func(t *testing.T) {
			harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
				r := setUp(t, engine)
				coexist(r)
				if name != "consul" { // its engines take the lock to open a workspace
					planDuringApply(r)
				}
			})
		})
	}
}

// coexist has three open plans beside one that awaits approval.
func coexist(r *harness.Resource) {
	r.Write("repo/main.tf", independentOutputs)
	r.Source["env_name"] = "prod"
	r.MustPut(nil)
	live, _ := r.Stored("prod")

	save := func(name, variable, value string) resource.Version {
		params := Map{"plan_only": true, "vars": Map{variable: value}}
		if name != "" {
			params["plan_name"] = name
		}
		return r.MustPut(params).Version
	}
	versions := map[string]resource.Version{
		"approved": save("", "a", "approved"),
		"third":    save("3", "a", "third"),
		"fourth":   save("4", "b", "fourth"),
		"fifth":    save("Fix/Rule #5", "a", "fifth"),
	}
	for value, version := range versions {
		r.MustGet(version).Wrote("plan.txt", `"live" -> "`+value+`"`)
	}
	if now, _ := r.Stored("prod"); !bytes.Equal(now, live) {
		r.T.Fatalf("planning has changed the state from\n%s\nto\n%s", live, now)
	}

	// The third runs although others were saved after it. That makes the rest stale.
	r.MustGet(r.MustPut(Map{"plan_run": true, "plan_name": "3"}).Version).Wrote("metadata", `{"a":"third","b":"live"}`)
	r.Lacks("prod-plan-3")
	r.Put(Map{"plan_run": true, "plan_name": "4"}).Fails("has changed since the plan was made")
	r.Put(Map{"plan_run": true}).Fails("has changed since the plan was made")

	// The review of the fourth is still true, and that of the fifth is not.
	merged := r.MustPut(Map{"require_plan": true, "vars": Map{"a": "third", "b": "fourth"}}).Logs(`reviewed as the plan "4"`)
	r.MustGet(merged.Version).Wrote("metadata", `{"a":"third","b":"fourth"}`)
	r.Lacks("prod-plan-4")
	r.Put(Map{"require_plan": true, "vars": Map{"a": "fifth", "b": "fourth"}}).Fails("were not reviewed", `differs +output\.a`)

	r.MustPut(Map{"action": "discard", "plan_name": "Fix/Rule #5"}).Logs("Discarded")
	r.MustGet(versions["fifth"]).Logs("has been applied or removed")
	r.Holds("prod-plan")
}

func planDuringApply(r *harness.Resource) {
	r.Write("repo/main.tf", holding)
	r.Env["TMPDIR"] = r.T.TempDir()
	apply, release := contract{Resource: r}.hold()
	defer release()
	r.MustPut(Map{"plan_only": true, "plan_name": "6", "lock_timeout": "0s"})
	release()
	apply.Wait().Succeeds()
	r.Put(Map{"plan_run": true, "plan_name": "6"}).Fails("has changed since the plan was made")
}
