package examples

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func throwAwayEnvironment(t *testing.T, p *player) {
	builds := p.expect("add-environment succeeded", "test succeeded")
	name := strings.TrimSpace(builds[0].read("chosen/name"))
	harness.Contains(t, builds[1].log, fmt.Sprintf("Testing %s at https://%[1]s.test.example.com\n", name))
	leavesNothing(t, p)
}

func leavesNothing(t *testing.T, p *player) {
	t.Helper()
	p.worker.HoldsObjects()
	assert.Equal(t, len(p.pool.claimed)+len(p.pool.unclaimed), 0)
}

const failingResource = `resource "terraform_data" "fail" {
  provisioner "local-exec" {
    command = "false"
  }
}
`

func TestPoolCleansUp(t *testing.T) {
	type trouble struct {
		step   string
		mishap outcome
		// resource is added to the module.
		resource string
		builds   []string
	}
	const added = "add-environment succeeded"
	cases := map[string]trouble{
		"apply is aborted": {"put environment", aborted, stallingResource, []string{"add-environment aborted"}},
		"pool times out":   {"put pool", timedOut, "", []string{"add-environment failed"}},
		"pool errors":      {"put pool", errored, "", []string{"add-environment errored"}},
		"test fails":       {"task smoke-test", failed, "", []string{added, "test failed"}},
	}
	if !testenv.Sampled() {
		maps.Copy(cases, map[string]trouble{
			"apply fails":     {resource: failingResource, builds: []string{"add-environment failed"}},
			"apply times out": {"put environment", timedOut, stallingResource, []string{"add-environment failed"}},
			"pool fails":      {"put pool", failed, "", []string{"add-environment failed"}},
			"pool is aborted": {"put pool", aborted, "", []string{"add-environment aborted"}},
			"test times out":  {"task smoke-test", timedOut, "", []string{added, "test failed"}},
			"test is aborted": {"task smoke-test", aborted, "", []string{added, "test aborted"}},
		})
	}
	harness.Each(t, cases, func(t *testing.T, c trouble) {
		p := newPlayer(t, example(t, "pool"))
		p.repo.push(files{"examples/pool/trouble.tf": c.resource})
		if c.step != "" {
			p.mishaps[c.step] = c.mishap
		}
		builds := p.expect(c.builds...)
		// There was something to clean up.
		harness.Matches(t, builds[len(builds)-1].log, `terraform_data\.\w+: Destruction complete`)
		leavesNothing(t, p)
	})
}
