// Package examples plays the pipelines of examples/ and of the README through
// the real binaries.
package examples

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

var stories = map[string]func(*testing.T, *player){
	"one-environment": oneEnvironment, "plan-and-approve": planAndApprove, "pool": pool,
	"drift": drift, "load-var": loadVar, "opentofu": openTofu, "air-gapped": airGapped,
}

func TestExamples(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(testenv.Root(), "examples", "*", "pipeline.yml"))
	if err != nil || len(files) != len(stories) {
		t.Fatalf("%d pipelines, but %d stories: %v", len(files), len(stories), err)
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPlayer(t, harness.ReadFile(t, testenv.Root(), "examples", name, "pipeline.yml"))
			story(t, p)
			for _, j := range p.Jobs {
				if !p.played[j.Name] {
					t.Errorf("the story leaves out job %s", j.Name)
				}
			}
		})
	}
}

func oneEnvironment(t *testing.T, p *player) {
	applied := p.play("apply")
	harness.Contains(t, applied.read("staging/outputs/servers"), `["web-0.staging.example.com","web-1.staging.example.com"]`)
	harness.Contains(t, applied.read("staging/outputs/database_url"), "canary-value-of-database_password")
	p.play("destroy")
	p.HoldsObjects()
}

func planAndApprove(t *testing.T, p *player) {
	p.play("plan")
	harness.Contains(t, strings.Join(p.comments, ""), "terraform_data.queue")
	// The resource is also checked, from whichever version came last.
	p.Check(p.passed[[2]string{"plan", "production"}]).Succeeds()
	harness.Contains(t, p.play("apply").read("production/outputs/queue"), "orders-production")
}

func pool(t *testing.T, p *player) {
	name := p.play("add-environment").read("environment/name")
	harness.Contains(t, p.play("test").log, fmt.Sprintf("Testing %s at https://%[1]s.test.example.com\n", name))
	p.HoldsObjects()
	if len(p.claimed)+len(p.unclaimed) > 0 {
		t.Errorf("the pool still holds %v and %v", p.claimed, p.unclaimed)
	}
}

func drift(t *testing.T, p *player) {
	alerts := make(chan string, 2)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails below
		alerts <- string(body)
	}))
	defer webhook.Close()
	p.vars["alert_webhook"] = webhook.URL

	p.play("apply")
	p.play("drift")
	const key = "env:/production/drift.tfstate"
	state, _ := p.S3.Get(key)
	p.S3.Put(key, regexp.MustCompile(`\b443(\s)`).ReplaceAll(state, []byte("22$1")))
	drifted := p.attempt("drift")
	if drifted.ok || len(alerts) != 1 {
		t.Fatalf("succeeded: %t, with %d alerts:\n%s", drifted.ok, len(alerts), drifted.log)
	}
	harness.Contains(t, drifted.log, `"production" has drifted`)
	harness.Contains(t, <-alerts, "production has drifted")
}

func loadVar(t *testing.T, p *player) {
	p.play("network")
	harness.Contains(t, p.play("service").log, "The service is at 10.0.1.10\n")
}

func openTofu(t *testing.T, p *player) {
	applied := p.play("apply")
	harness.Contains(t, applied.log, "OpenTofu "+testenv.OpenTofu.Version)
	harness.Contains(t, applied.read("staging/outputs/bucket"), "assets-staging")
	state, _ := p.S3.Get("env:/staging/opentofu.tfstate")
	harness.Contains(t, string(state), `"encrypted_data"`)
	if checked := p.Check(resource.Version{}); len(checked.Versions) != 1 {
		t.Errorf("check answered %s\n%s", checked.Stdout, checked.Log)
	}
}

// airGapped starts with no engine, and with no source of providers but the pipeline's.
func airGapped(t *testing.T, p *player) {
	releases := testenv.StartReleases(t)
	p.Use()
	maps.Copy(p.Env, releases.Env())
	p.vars["engine_mirror"] = releases.URL
	empty := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", t.TempDir())
	harness.WriteFile(t, p.Env["TF_CLI_CONFIG_FILE"], empty)

	harness.Contains(t, p.play("apply").read("production/outputs/cluster"), "cluster-")
	if releases.Downloads() != 1 {
		t.Errorf("%d downloads from the mirror", releases.Downloads())
	}
}
