package examples

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"time"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func oneEnvironment(t *testing.T, p *player) {
	applied := p.expectOne("apply succeeded")
	harness.Contains(t, applied.read("staging/outputs/servers"), `["web-0.staging.example.com","web-1.staging.example.com"]`)
	harness.Contains(t, applied.read("staging/outputs/database_url"), "canary-database-password")

	p.repo.edit("examples/one-environment/main.tf", `input = "db.`, "triggers_replace = 1\n  input = \"db.")
	harness.Contains(t, p.expectOne("apply failed").log, "`protect` covers")

	p.start("destroy")
	p.expect("destroy succeeded")
	p.worker.HoldsObjects()
}

func drift(t *testing.T, p *player) {
	alerts := make(chan string, 2)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails below
		alerts <- string(body)
	}))
	defer webhook.Close()
	p.credentials["alert_webhook"] = webhook.URL
	p.expect("apply succeeded", "drift succeeded")

	const key = "env:/production/drift.tfstate"
	drifted := regexp.MustCompile(`\b443(\s)`).ReplaceAllString(p.state(p.worker.S3, key), "22$1")
	p.worker.S3.Put(key, []byte(drifted))
	p.clock.tick()
	harness.Contains(t, p.expectOne("drift failed").log, `"production" has drifted`)
	assert.Equal(t, p.state(p.worker.S3, key), drifted)
	if len(alerts) != 1 {
		t.Fatalf("%d alerts, want one", len(alerts))
	}
	harness.Contains(t, <-alerts, "production has drifted")
}

func openTofu(t *testing.T, p *player) {
	applied := p.expectOne("apply succeeded")
	harness.Contains(t, applied.log, "OpenTofu "+testenv.OpenTofu.Version)
	harness.Contains(t, applied.read("staging/outputs/bucket"), "assets-staging")
	harness.Contains(t, p.state(p.worker.S3, "env:/staging/opentofu.tfstate"), `"encrypted_data"`)
	p.container(applied.pipeline.resource("staging")).MustCheck(applied.outputs["staging"].terraform)
}

// airGapped starts with no engine, and with no source of providers or address of S3 but the pipeline's.
func airGapped(t *testing.T, p *player) {
	releases := testenv.StartReleases(t)
	p.worker.Use()
	maps.Copy(p.worker.Env, releases.Env())
	maps.DeleteFunc(p.worker.Env, func(_, value string) bool { return value == p.worker.Proxy.URL })
	p.credentials["engine_mirror"] = releases.URL
	p.credentials["s3_endpoint"] = p.worker.Proxy.URL
	empty := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", t.TempDir())
	harness.WriteFile(t, p.worker.Env["TF_CLI_CONFIG_FILE"], empty)

	harness.Contains(t, p.expectOne("apply succeeded").read("production/outputs/cluster"), "cluster-")
	assert.Equal(t, releases.Downloads(), 1)
}

func awsOIDC(t *testing.T, p *player) {
	p.expect() // no commit starts a job
	p.start("plan")
	planned := p.expectOne("plan succeeded")
	harness.Matches(t, planned.log, `The OIDC token lasts another (1h5\dm|2h0m)`)

	for _, token := range planned.tokens {
		testenv.ExpireOIDCToken(token, time.Now())
	}
	p.repo.edit("examples/aws-oidc/main.tf", "orders", "unread")
	p.start("apply")
	harness.Contains(t, p.expectOne("apply succeeded").read("production/outputs/queue"), "orders-production")

	audience := planned.pipeline.VarSources[0].Config.Audience[0]
	harness.Contains(t, p.repo.head().tree["examples/aws-oidc/trust-policy.json"], fmt.Sprintf(`:aud": %q`, audience))
}

func terragrunt(t *testing.T, p *player) {
	p.install("terragrunt")
	bucket := p.worker.S3.AddBucket("example-states")
	applied := p.expectOne("apply succeeded")
	harness.Contains(t, applied.read("queue/outputs/queue"), "orders-staging, read by billing and shipping")
	// The state is where Terragrunt itself would look for it.
	assert.Equal(t, bucket.Keys(), []string{"staging/queue/terraform.tfstate"})
}
