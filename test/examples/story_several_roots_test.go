package examples

import (
	"path"
	"slices"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func loadVar(t *testing.T, p *player) {
	builds := p.expect("network succeeded", "service succeeded")
	harness.Contains(t, builds[1].log, "The service is at 10.0.1.10\n")

	changeNetworkAndService(t, p)
	builds = p.expect("network succeeded", "service succeeded")
	harness.Contains(t, builds[1].log, "The service is at 10.9.1.20\n")
}

// changeNetworkAndService pushes one commit after which the old service and the new network would give 10.9.1.10.
func changeNetworkAndService(t *testing.T, p *player) {
	const network, service = "examples/load-var/network/main.tf", "examples/load-var/service/main.tf"
	tree := p.repo.head().tree
	p.repo.push(files{
		network: replace(t, tree[network], "10.0.0.0", "10.9.0.0"),
		service: replace(t, tree[service], ", 10)", ", 20)"),
	})
}

func dependentRoots(t *testing.T, p *player) {
	bucket := p.worker.S3.AddBucket("example-states")
	harness.Contains(t, p.expectOne("apply succeeded").read("app/outputs/address"), "10.0.1.10")
	assert.Equal(t, bucket.Keys(), []string{"dependent-roots/app.tfstate", "dependent-roots/network.tfstate"})
	if testenv.Sampled() {
		return
	}
	p.repo.edit("examples/dependent-roots/network/main.tf", "10.0.1.0", "10.0.2.0")
	harness.Contains(t, p.expectOne("apply succeeded").read("app/outputs/address"), "10.0.2.10")
}

func manyRoots(t *testing.T, p *player) {
	const parent, child = "examples/many-roots/pipeline.yml", "examples/many-roots/root.yml"
	tree := p.repo.head().tree
	if lines := strings.Count(tree[parent]+tree[child], "\n"); lines >= 80 {
		t.Errorf("the two files have %d lines, want under 80", lines)
	}
	buckets := map[string]*testenv.S3{}
	for _, name := range []string{"dev", "staging", "production"} {
		buckets[name] = p.worker.S3.AddBucket("example-states-" + name)
	}

	// Every root starts on the first commit. The story aborts those builds, to spare 24 applies.
	assert.Equal(t, p.runNext().outcome, succeeded)
	p.schedule()
	var want []string
	for _, root := range glob(t, "examples/many-roots/roots/*") {
		want = append(want, "roots/root:"+path.Base(root)+"/dev")
	}
	assert.Equal(t, len(want), 12)
	assert.Equal(t, p.abortStarted(), want)

	p.repo.edit("examples/many-roots/roots/dns/main.tf", `"dns-`, `"zone-`)
	p.expect("roots/root:dns/dev succeeded", "roots/root:dns/staging succeeded")
	assert.Equal(t, buckets["production"].Keys(), nil)
	p.named("roots/root:dns").start("production")
	p.expect("roots/root:dns/production succeeded")
	for name, bucket := range buckets {
		assert.Equal(t, bucket.Keys(), []string{"dns.tfstate"})
		harness.Contains(t, p.state(bucket, "dns.tfstate"), "zone-"+name)
	}

	p.set("main", replace(t, tree[parent], " cache,", ""), flyVars)
	p.start("set-pipelines")
	p.expect("set-pipelines succeeded")
	for _, set := range p.pipelines {
		assert.Equal(t, set.archived, set.name == "roots/root:cache")
	}

	// All roots share the files of the environments.
	p.repo.edit("examples/many-roots/environments/dev.tfbackend", "us-east-1", "eu-west-1")
	p.schedule()
	assert.Equal(t, len(p.abortStarted()), 11)
}

// abortStarted aborts every build before its first step, and returns their names in alphabetical order.
func (p *player) abortStarted() (names []string) {
	for _, b := range p.builds {
		if b.outcome == started {
			b.outcome = aborted
			names = append(names, b.String())
		}
	}
	slices.Sort(names)
	return names
}
