// Package examples plays the pipelines of examples/ and of the README through
// the real binaries.
package examples

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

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
			p := newPlayer(t, readFile(t, testenv.Root(), "examples", name, "pipeline.yml"))
			story(t, p)
			for _, j := range p.Jobs {
				if !p.played[j.Name] {
					t.Errorf("the story leaves out job %s", j.Name)
				}
			}
		})
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("missing %q in:\n%s", want, text)
	}
}

func noStates(t *testing.T, p *player) {
	t.Helper()
	if keys := p.S3.Keys(); len(keys) > 0 {
		t.Errorf("the bucket still holds %q", keys)
	}
}

func oneEnvironment(t *testing.T, p *player) {
	applied := p.play("apply")
	contains(t, applied.read("staging/outputs/servers"), `["web-0.staging.example.com","web-1.staging.example.com"]`)
	contains(t, applied.read("staging/outputs/database_url"), "canary-value-of-database_password")
	p.play("destroy")
	noStates(t, p)
}

func planAndApprove(t *testing.T, p *player) {
	p.play("plan")
	contains(t, strings.Join(p.comments, ""), "terraform_data.queue")
	// The resource is also checked, from whichever version came last.
	if checked := p.Check(p.passed[[2]string{"plan", "production"}]); !checked.OK {
		t.Error(checked.Log)
	}
	contains(t, p.play("apply").read("production/outputs/queue"), "orders-production")
}

func pool(t *testing.T, p *player) {
	name := p.play("add-environment").read("environment/name")
	contains(t, p.play("test").log, fmt.Sprintf("Testing %s at https://%[1]s.test.example.com\n", name))
	noStates(t, p)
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
	contains(t, drifted.log, `"production" has drifted`)
	contains(t, <-alerts, "production has drifted")
}

func loadVar(t *testing.T, p *player) {
	p.play("network")
	contains(t, p.play("service").log, "The service is at 10.0.1.10\n")
}

func openTofu(t *testing.T, p *player) {
	applied := p.play("apply")
	contains(t, applied.log, "OpenTofu "+testenv.OpenTofu.Version)
	contains(t, applied.read("staging/outputs/bucket"), "assets-staging")
	state, _ := p.S3.Get("env:/staging/opentofu.tfstate")
	contains(t, string(state), `"encrypted_data"`)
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
	must(t, os.WriteFile(p.Env["TF_CLI_CONFIG_FILE"], []byte(empty), 0o600))

	contains(t, p.play("apply").read("production/outputs/cluster"), "cluster-")
	if releases.Downloads() != 1 {
		t.Errorf("%d downloads from the mirror", releases.Downloads())
	}
}

// TestREADME plays each whole pipeline, and holds each fragment against the schema.
func TestREADME(t *testing.T) {
	t.Parallel()
	pipelines := 0
	for _, match := range regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```").FindAllStringSubmatch(readFile(t, testenv.Root(), "README.md"), -1) {
		var snippet any
		must(t, yaml.Unmarshal([]byte(match[1]), &snippet))
		if top, _ := snippet.(harness.Map); top["jobs"] == nil || top["resources"] == nil {
			checkFragment(t, snippet)
			continue
		}
		pipelines++
		p := newPlayer(t, match[1])
		for _, j := range p.Jobs {
			if !j.Serial && len(j.SerialGroups) == 0 {
				t.Errorf("job %s is not serial, so an older commit could be applied after a newer one", j.Name)
			}
			p.play(j.Name)
		}
		if len(p.Proxy.Requests()) == 0 {
			t.Errorf("this pipeline has no step of a resource of type terraform:\n%s", match[1])
		}
	}
	if pipelines == 0 {
		t.Error("README.md holds no whole pipeline")
	}
}

// checkFragment takes a step, or a source that is not another type's, for ours.
func checkFragment(t *testing.T, fragment any) {
	switch node := fragment.(type) {
	case []any:
		for _, item := range node {
			checkFragment(t, item)
		}
	case harness.Map:
		if node["type"] != nil && node["type"] != "terraform" {
			return
		}
		for key, value := range node {
			switch {
			case key == "params" && node["get"] != nil:
				must(t, conforms(t, harness.Map{"get_params": value}))
			case key == "params", key == "source", key == "get_params":
				must(t, conforms(t, harness.Map{key: value}))
			default:
				checkFragment(t, value)
			}
		}
	}
}

// The player must be able to fail an example in the ways that Concourse and an editor would.
func TestPlayerFindsFaults(t *testing.T) {
	t.Parallel()
	const inParams = "        params:\n          terraform_source: repo/examples/drift\n"
	text := strings.NewReplacer(inParams, "", "      env_name:", "      terraform_source: repo/examples/drift\n      env_name:").
		Replace(readFile(t, testenv.Root(), "examples", "drift", "pipeline.yml"))
	contains(t, newPlayer(t, text).attempt("apply").log, "inputs:")

	if conforms(t, harness.Map{"params": harness.Map{"plan_onyl": true}}) == nil {
		t.Error("the schema accepts a misspelt key")
	}
}
