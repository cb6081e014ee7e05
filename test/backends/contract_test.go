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
	*pipeline
	// first is the main environment. second is empty on a backend that holds one state.
	first, second string
	// lockOutlives says that a killed put leaves its lock behind.
	lockOutlives bool
}

func TestContract(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"s3", "gcs", "pg", "consul", "http"} {
		t.Run(backend, func(t *testing.T) {
			each(t, current, func(t *testing.T, engine testenv.Engine) {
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
	c.write("repo/main.tf", holding)
	c.Source["env_name"] = c.first
	// One container, as Concourse keeps for the checks of a resource.
	c.Env["TMPDIR"] = c.t.TempDir()
	c.checks()
	c.holds(c.first, false)

	version := c.put(nil)
	c.holds(c.first, true)
	c.checks(version)
	c.gets(version, "metadata", `{"greeting":"hello"}`)
	if c.second != "" {
		other := c.put(Map{"env_name": c.second, "vars": Map{"greeting": "other"}})
		if other.Lineage == version.Lineage {
			c.t.Fatalf("two environments share the lineage %s", other.Lineage)
		}
		c.gets(other, "metadata", `{"greeting":"other"}`)
		c.savedPlan()
	}
	c.lockConflict()

	gone := c.put(Map{"action": "destroy"})
	if gone != (resource.Version{EnvName: c.first}) {
		c.t.Fatalf("destroy answered %+v", gone)
	}
	if c.second != "" {
		c.holds(c.first, false)
		c.holds(c.second, true)
		c.checks()
	} else if state, _ := c.stored(c.first); strings.Contains(string(state), "terraform_data") {
		c.t.Fatalf("destroy left %s", state)
	}
}

func (c contract) savedPlan() {
	planned := c.put(Map{"plan_only": true, "vars": Map{"greeting": "planned"}})
	c.holds(c.first+"-plan", true)
	c.gets(planned, "plan.txt", "planned")
	c.gets(c.put(Map{"plan_run": true}), "metadata", `{"greeting":"planned"}`)
	c.holds(c.first+"-plan", false)
}

// hold starts a put and returns once it is in the middle of its apply.
func (c contract) hold() (run *harness.Run, release func()) {
	file := filepath.Join(c.t.TempDir(), "hold")
	writeFile(c.t, file, "")
	shared := c.Env["TMPDIR"]
	delete(c.Env, "TMPDIR") // a killed put leaves its files
	run = c.start(Map{"vars": Map{"hold": file}})
	c.Env["TMPDIR"] = shared
	run.WaitFor("HOLD2")
	return run, func() { _ = os.Remove(file) }
}

func (c contract) lockConflict() {
	run, release := c.hold()
	defer release()
	// Reading never waits for the lock.
	during := c.ok(c.Check(resource.Version{})).Versions
	if len(during) != 1 {
		c.t.Fatalf("during an apply, check answered %+v", during)
	}
	c.ok(c.Get(during[0], nil, c.t.TempDir()))
	verdict := c.putFails(Map{"lock_timeout": "0s", "delete_on_failure": true}, `is locked by`).Verdict()
	if !c.lockOutlives {
		release()
		c.ok(run.Wait())
		return
	}

	id := regexp.MustCompile(`lock_id: "([^"]+)"`).FindStringSubmatch(verdict)
	if id == nil {
		c.t.Fatalf("the verdict has no unlock step:\n%s", verdict)
	}
	c.putFails(Map{"action": "unlock", "lock_id": "another"}, `not the one in lock_id`)
	if err := run.Cmd.Process.Kill(); err != nil {
		c.t.Fatal(err)
	}
	run.Wait()
	// A consul lock also ends by itself, some 15 s after its holder.
	log := c.ok(c.start(Map{"action": "unlock", "lock_id": id[1]}).Wait()).Log
	if !strings.Contains(log, "Removed the lock") && c.Source["backend_type"] != "consul" {
		c.t.Fatalf("unlock removed nothing:\n%s", log)
	}
}

func TestOlderEngines(t *testing.T) {
	t.Parallel()
	for backend, engines := range map[string][]testenv.Engine{
		"s3": {testenv.Terraform013, testenv.Terraform15}, "pg": {testenv.Terraform013, testenv.Terraform15},
		"consul": {testenv.Terraform013, testenv.Terraform15}, "http": {testenv.Terraform013, testenv.Terraform15},
		"gcs": {testenv.Terraform15}, // 0.13 cannot be pointed at another server
	} {
		t.Run(backend, func(t *testing.T) {
			each(t, engines, func(t *testing.T, engine testenv.Engine) {
				p, name := on(t, backend, engine), "staging"
				if backend == "http" {
					name = "default"
				}
				p.Source["env_name"] = name
				version := p.put(nil)
				p.checks(version)
				p.gets(version, "metadata", "hello")
				p.put(Map{"action": "destroy"})
				p.holds(name, backend == "http")
			})
		})
	}
}

// Terraform 0.13 on pg has a default workspace only once it has a row.
func TestDefaultWorkspaceOnOldPostgres(t *testing.T) {
	t.Parallel()
	p := on(t, "pg", testenv.Terraform013)
	p.Source["env_name"], p.Source["direct_read"] = "default", false
	p.checks()
	p.store("one", plainState)
	p.store("two", plainState)
	p.checks()
	p.holds("default", false)
	p.checks(p.put(nil))
}

func TestBackendWithoutWorkspaces(t *testing.T) {
	t.Parallel()
	p := on(t, "http", testenv.Terraform)
	p.putFails(Map{"env_name": "staging"}, `holds one state, so it cannot hold an environment named "staging"`)
	p.putFails(Map{"generate_random_name": true}, `holds one state`)
	p.ran()
	p.putFails(Map{"plan_only": true}, `no room for a saved plan`)
	if commands := strings.Join(p.commands(), " "); strings.Contains(commands, "plan") {
		t.Errorf("the engine ran %s", commands)
	}
	p.putFails(Map{"plan_run": true}, `no (room for a )?saved plan`)
	p.holds("default", false)

	version := p.put(nil)
	if version.EnvName != "default" {
		t.Errorf("a put without a name answered %+v", version)
	}
	p.checks(version)
	p.Source["env_name"] = "staging"
	p.refused(p.Check(version), `holds one state`)
}
