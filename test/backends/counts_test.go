package backends

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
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
		p.Ran()
	}
	p.MustCheck()
	oneRequest("check of an absent state")
	for i := range 1000 {
		p.Store("other-"+strconv.Itoa(i), plainState)
	}
	for _, size := range []int{10, 5 << 20} {
		p.Store("staging", stateWith(`"padding":{"value":"`+strings.Repeat("x", size)+`","type":"string","sensitive":true}`, ""))
		sent.Store(0)
		answers(p, seeded("staging"), seeded("staging"))
		oneRequest("check")
		if sent.Load() >= 100_000 {
			t.Errorf("check read %d bytes of a state of %d", sent.Load(), size)
		}
		p.MustGet(seeded("staging")).Wrote("outputs/padding", "xxx")
		oneRequest("get")
	}
}

func TestPutRunsNothingTwice(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		p := on(t, "s3", engine)
		p.Source["env_name"] = "staging"
		p.Store("staging", stateWith(`"greeting":{"value":"hello","type":"string"}`, ""))
		p.MustPut(nil)
		p.Ran("version", "init", "workspace select", "apply")
		p.MustPut(Map{"plan_only": true})
		p.Ran("version", "init", "workspace select", "plan", "show", "state push")
	})
}

func TestEnginePathRunsTheFewestCommands(t *testing.T) {
	harness.EachEngine(t, current, func(t *testing.T, engine testenv.Engine) {
		p := on(t, "s3", engine)
		p.Source["env_name"], p.Source["direct_read"], p.Env["TMPDIR"] = "staging", false, t.TempDir()
		p.MustCheck()
		p.Ran("init", "workspace list")
		p.Store("staging", plainState)
		p.MustCheck(seeded("staging"))
		p.Ran("workspace list", "state pull")
		p.MustGet(seeded("staging")).Wrote("metadata", "seeded")
		p.Ran("init", "workspace list", "state pull")
		p.MustPut(nil)
		p.Ran("version", "init", "workspace list", "state pull", "init", "workspace select", "apply", "state pull")
		p.MustPut(Map{"plan_only": true})
		p.Ran("version", "init", "workspace list", "state pull", "init", "workspace select", "plan", "show", "state push")
		p.MustPut(Map{"plan_run": true})
		p.Ran("init", "workspace list", "state pull", "version", "state pull", "init", "workspace select", "apply", "state pull", "workspace delete")

		p.Store("default", plainState)
		p.Source["env_name"] = "default"
		p.MustCheck(seeded("default"))
		p.Ran("state pull")

		// Other settings must not meet the directory of the old ones.
		p.BackendConfig()["key"] = "elsewhere.tfstate"
		p.MustCheck()
		p.Ran("init", "state pull")
	})
}

// Opening a named consul workspace takes its lock, which a reader must never do.
func TestCheckOnConsulIsOneRunWithoutALock(t *testing.T) {
	t.Parallel()
	p := on(t, "consul", testenv.Terraform)
	p.Source["env_name"], p.Env["TMPDIR"] = "staging", t.TempDir()
	p.Store("staging", plainState)
	p.MustCheck(seeded("staging"))
	p.Ran("init", "state pull")
	p.MustCheck(seeded("staging"))
	p.Ran("state pull")
}
