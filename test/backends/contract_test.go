package backends

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// contract is what one backend can be held to.
type contract struct {
	*harness.Resource
	// first is the main environment. second is empty on a backend that holds one state.
	first, second string
	// lockOutlives says that a killed put leaves its lock behind.
	lockOutlives bool
}

func TestContract(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"s3", "gcs", "azurerm", "pg", "consul", "kubernetes", "http"} {
		t.Run(backend, func(t *testing.T) {
			harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
				c := contract{on(t, backend, engine), "staging", "production", backend != "pg"}
				if backend == "http" {
					c.first, c.second = "default", ""
				}
				c.run()
			})
		})
	}
}

func (c contract) run() {
	c.Write("repo/main.tf", holding)
	c.Source["env_name"] = c.first
	// One container, as Concourse keeps for the checks of a resource.
	c.Env["TMPDIR"] = c.T.TempDir()
	c.MustCheck()
	c.Lacks(c.first)

	version := c.MustPut(nil).Version
	c.Holds(c.first)
	c.MustCheck(version)
	c.MustGet(version).Wrote("metadata", `{"greeting":"hello"}`)
	if c.second != "" {
		other := c.MustPut(Map{"env_name": c.second, "vars": Map{"greeting": "other"}}).Version
		if other.Lineage == version.Lineage {
			c.T.Fatalf("two environments share the lineage %s", other.Lineage)
		}
		c.MustGet(other).Wrote("metadata", `{"greeting":"other"}`)
		c.savedPlan()
	}
	c.lockConflict()

	gone := c.MustPut(Map{"action": "destroy"}).Version
	if !gone.IsDestroy() || !strings.HasPrefix(gone.Destroyed, version.Lineage) {
		c.T.Fatalf("destroy answered %+v", gone)
	}
	if c.second != "" {
		c.Lacks(c.first)
		c.Holds(c.second)
		c.MustCheck()
	} else if state, _ := c.Stored(c.first); strings.Contains(string(state), "terraform_data") {
		c.T.Fatalf("destroy left %s", state)
	}
}

func (c contract) savedPlan() {
	planned := c.MustPut(Map{"plan_only": true, "vars": Map{"greeting": "planned"}}).Version
	c.Holds(c.first + "-plan")
	c.MustGet(planned).Wrote("plan.txt", "planned")
	c.MustGet(c.MustPut(Map{"plan_run": true}).Version).Wrote("metadata", `{"greeting":"planned"}`)
	c.Lacks(c.first + "-plan")
}

// hold starts a put and returns once it is in the middle of its apply.
func (c contract) hold() (run *harness.Run, release func()) {
	file := filepath.Join(c.T.TempDir(), "hold")
	harness.WriteFile(c.T, file, "")
	shared := c.Env["TMPDIR"]
	delete(c.Env, "TMPDIR") // a killed put leaves its files
	run = c.StartPut(Map{"vars": Map{"hold": file}})
	c.Env["TMPDIR"] = shared
	run.WaitFor("HOLD2")
	return run, func() { _ = os.Remove(file) }
}

func (c contract) lockConflict() {
	known := c.Check(resource.Version{}).Succeeds().Versions[0]
	run, release := c.hold()
	defer release()
	// Reading never waits for the lock.
	during := c.Check(known).Succeeds().Versions
	if len(during) != 1 {
		c.T.Fatalf("during an apply, check answered %+v", during)
	}
	c.Get(during[0], nil, c.T.TempDir()).Succeeds()
	verdict := c.Put(Map{"lock_timeout": "0s", "delete_on_failure": true}).Fails(`is locked by`).Verdict()
	if !c.lockOutlives {
		release()
		run.Wait().Succeeds()
		return
	}

	id := regexp.MustCompile(`lock_id: "([^"]+)"`).FindStringSubmatch(verdict)
	if id == nil {
		c.T.Fatalf("the verdict has no unlock step:\n%s", verdict)
	}
	c.Put(Map{"action": "unlock", "lock_id": "another"}).Fails("not the one in `lock_id`")
	harness.Must(c.T, run.Cmd.Process.Kill())
	run.Wait()
	// A consul lock also ends by itself, some 15 s after its holder.
	unlocked := c.MustPut(Map{"action": "unlock", "lock_id": id[1]})
	if c.Source["backend_type"] != "consul" {
		unlocked.Logs("Removed the lock")
	}
}

func TestOlderEngines(t *testing.T) {
	t.Parallel()
	for backend, engines := range map[string][]testenv.Engine{
		"s3": {testenv.Terraform013, testenv.Terraform15}, "pg": {testenv.Terraform013, testenv.Terraform15},
		"consul": {testenv.Terraform013, testenv.Terraform15}, "http": {testenv.Terraform013, testenv.Terraform15},
		"azurerm":    {testenv.Terraform013, testenv.Terraform15},
		"kubernetes": {testenv.Terraform013, testenv.Terraform15},
		"gcs":        {testenv.Terraform15}, // 0.13 cannot be pointed at another server
	} {
		t.Run(backend, func(t *testing.T) {
			harness.EachEngine(t, engines, func(t *testing.T, engine testenv.Engine) {
				p, name := on(t, backend, engine), "staging"
				if backend == "http" {
					name = "default"
				}
				p.Source["env_name"] = name
				version := p.MustPut(nil).Version
				p.MustCheck(version)
				p.MustGet(version).Wrote("metadata", "hello")
				p.MustPut(Map{"action": "destroy"})
				if backend == "http" { // it has no workspace to delete
					p.Holds(name)
				} else {
					p.Lacks(name)
				}
			})
		})
	}
}
