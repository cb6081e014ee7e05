package backends

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

func TestCheckAndGetCostOneRequest(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Source["env_name"] = "staging"
	var sent atomic.Int64
	p.Proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(harness.CountingWriter{ResponseWriter: w, Sent: &sent}, r)
	})
	oneRequest := func(step string) {
		t.Helper()
		if requests := p.Proxy.Requests(); !slices.Equal(requests, []string{"GET /states/env:/staging/terraform.tfstate"}) {
			t.Errorf("%s made the requests %q", step, requests)
		}
		p.ran()
	}
	p.checks()
	oneRequest("check of an absent state")
	for i := range 1000 {
		p.store("other-"+strconv.Itoa(i), plainState)
	}
	for _, size := range []int{10, 5 << 20} {
		p.store("staging", stateWith(`"padding":{"value":"`+strings.Repeat("x", size)+`","type":"string","sensitive":true}`, ""))
		sent.Store(0)
		p.checks(seeded("staging"))
		oneRequest("check")
		if sent.Load() >= 100_000 {
			t.Errorf("check read %d bytes of a state of %d", sent.Load(), size)
		}
		p.gets(seeded("staging"), "outputs/padding", "xxx")
		oneRequest("get")
	}
}

func TestPutRunsNothingTwice(t *testing.T) {
	each(t, current, func(t *testing.T, engine testenv.Engine) {
		p := on(t, "s3", engine)
		p.Source["env_name"] = "staging"
		p.store("staging", stateWith(`"greeting":{"value":"hello","type":"string"}`, ""))
		p.put(nil)
		p.ran("version", "init", "apply")
		p.put(Map{"plan_only": true})
		p.ran("version", "init", "plan", "show", "state push")
	})
}

func TestEnginePathRunsTheFewestCommands(t *testing.T) {
	each(t, current, func(t *testing.T, engine testenv.Engine) {
		p := on(t, "s3", engine)
		p.Source["env_name"], p.Source["direct_read"], p.Env["TMPDIR"] = "staging", false, t.TempDir()
		p.checks()
		p.ran("init", "workspace list")
		p.store("staging", plainState)
		p.checks(seeded("staging"))
		p.ran("workspace list", "state pull")
		p.gets(seeded("staging"), "metadata", "seeded")
		p.ran("init", "workspace list", "state pull")
		p.put(nil)
		p.ran("version", "init", "workspace list", "state pull", "init", "apply", "state pull")
		p.put(Map{"plan_only": true})
		p.ran("version", "init", "workspace list", "state pull", "init", "plan", "show", "state push")
		p.put(Map{"plan_run": true})
		p.ran("init", "workspace list", "state pull", "version", "state pull", "init", "apply", "workspace delete", "state pull")

		p.store("default", plainState)
		p.Source["env_name"] = "default"
		p.checks(seeded("default"))
		p.ran("state pull")

		// Other settings must not meet the directory of the old ones.
		p.config()["key"] = "elsewhere.tfstate"
		p.checks()
		p.ran("init", "state pull")
	})
}

// Opening a named consul workspace takes its lock, which a reader must never do.
func TestCheckOnConsulIsOneRunWithoutALock(t *testing.T) {
	t.Parallel()
	p := on(t, "consul", testenv.Terraform)
	p.Source["env_name"], p.Env["TMPDIR"] = "staging", t.TempDir()
	p.store("staging", plainState)
	p.checks(seeded("staging"))
	p.ran("init", "state pull")
	p.checks(seeded("staging"))
	p.ran("state pull")
}

func TestFailedListingIsNotAnAbsentWorkspace(t *testing.T) {
	each(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		p := on(t, "s3", engine)
		p.Source["env_name"], p.Source["direct_read"], p.Env["TMPDIR"] = "staging", false, t.TempDir()
		p.config()["max_retries"] = 1
		p.store("staging", plainState)
		p.checks(seeded("staging"))
		failListings := func(status int) {
			p.Proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if strings.HasPrefix(harness.Describe(r), "LIST") {
					harness.S3Error(w, r, status)
				} else {
					next.ServeHTTP(w, r)
				}
			})
		}
		const explained = `denied|could not finish its listing|did not answer properly|does not list the workspace`
		for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
			failListings(status)
			p.refused(p.Check(resource.Version{}), explained)
		}
		failListings(http.StatusForbidden)
		p.putFails(Map{"action": "destroy"}, explained)
		if state, _ := p.stored("staging"); string(state) != string(plainState) {
			t.Errorf("the state is now %s", state)
		}

		// A direct read needs no listing, but deleting the workspace does.
		p.Source["direct_read"] = true
		p.checks(seeded("staging"))
		p.putFails(Map{"action": "destroy"}, explained)
		p.holds("default", false)
	})
}
