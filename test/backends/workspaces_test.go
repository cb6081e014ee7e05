package backends

import (
	"net/http"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// Terraform 0.13 on pg has a default workspace only once it has a row.
func TestDefaultWorkspaceOnOldPostgres(t *testing.T) {
	t.Parallel()
	p := on(t, "pg", testenv.Terraform013)
	p.Source["env_name"], p.Source["direct_read"] = "default", false
	p.MustCheck()
	p.Store("one", plainState)
	p.Store("two", plainState)
	p.MustCheck()
	p.Lacks("default")
	p.MustCheck(p.MustPut(nil).Version)
}

func TestBackendWithoutWorkspaces(t *testing.T) {
	t.Parallel()
	p := on(t, "http", testenv.Terraform)
	p.Put(Map{"env_name": "staging"}).Fails(`holds one state, so it cannot hold an environment named "staging"`)
	p.Put(Map{"generate_random_name": true}).Fails(`holds one state`)
	p.Ran()
	p.Put(Map{"plan_only": true}).Fails(`no room for a saved plan`)
	if commands := strings.Join(p.Commands(), " "); strings.Contains(commands, "plan") {
		t.Errorf("the engine ran %s", commands)
	}
	p.Put(Map{"plan_run": true}).Fails(`no (room for a )?saved plan`)
	p.Lacks("default")

	version := p.MustPut(nil).Version
	if version.EnvName != "default" {
		t.Errorf("a put without a name answered %+v", version)
	}
	p.MustCheck(version)
	p.Source["env_name"] = "staging"
	p.Check(version).Fails(`holds one state`)
}

func TestFailedListingIsNotAnAbsentWorkspace(t *testing.T) {
	harness.EachEngine(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		p := on(t, "s3", engine)
		p.Source["env_name"], p.Source["direct_read"], p.Env["TMPDIR"] = "staging", false, t.TempDir()
		p.BackendConfig()["max_retries"] = 1
		p.Store("staging", plainState)
		p.MustCheck(seeded("staging"))
		failListings := func(status int) { p.Proxy.InterceptIf(harness.Matching("^LIST"), harness.S3Error(status)) }
		const explained = `denied|could not finish its listing|did not answer properly|does not list the workspace`
		for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
			failListings(status)
			p.Check(resource.Version{}).Fails(explained)
		}
		failListings(http.StatusForbidden)
		p.Put(Map{"action": "destroy"}).Fails(explained)
		if state, _ := p.Stored("staging"); string(state) != string(plainState) {
			t.Errorf("the state is now %s", state)
		}

		// A direct read needs no listing, but deleting the workspace does.
		p.Source["direct_read"] = true
		p.MustCheck(seeded("staging"))
		p.Put(Map{"action": "destroy"}).Fails(explained)
		p.Lacks("default")
	})
}
