package resource_test

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

func TestRoundTrip(t *testing.T) {
	for name, engine := range map[string]testenv.Engine{"direct": testenv.Terraform, "through the engine": testenv.OpenTofu} {
		t.Run(name, func(t *testing.T) {
			c := newCaller(t, engine)
			c.Source["direct_read"] = name == "direct"
			// The vendors' libraries read these from the process, so a step is tempted to export them.
			c.Source["env"] = harness.Map{
				"AWS_REGION": "us-east-1", "GOOGLE_PROJECT": "example", "ARM_USE_MSI": "false", "PGAPPNAME": "example",
				"NO_PROXY": "localhost,127.0.0.1", "TF_VAR_greeting": "from env",
			}
			c.check(t.Context())

			// A relative directory starts at the caller's working directory.
			buildDir := c.BuildDir()
			t.Chdir(filepath.Dir(buildDir))
			step := newCall()
			put, err := resource.Put(t.Context(), c.request(nil, resource.Version{}), filepath.Base(buildDir), step)
			harness.Contains(t, c.succeeded(step, err), `Applied "staging": 1 added`)
			c.leftNoSecret(buildDir)
			if put.Version.EnvName != "staging" || !slices.Contains(put.Metadata, resource.Field{Name: "greeting", Value: "from env"}) {
				t.Fatalf("Put returned %+v", put)
			}

			got, dir := c.get(t.Context(), put.Version)
			if got.Version != put.Version {
				t.Fatalf("Get returned %+v, want %+v", got.Version, put.Version)
			}
			harness.Contains(t, harness.ReadFile(t, dir, "metadata"), `{"greeting":"from env"}`)
			c.check(t.Context(), put.Version)
		})
	}
}

func TestFailedPutReturnsItsVerdict(t *testing.T) {
	c := newCaller(t, testenv.Terraform)
	request := c.request(harness.Map{"vars": harness.Map{"command": "echo $PLANTED_API_TOKEN; exit 3"}}, resource.Version{})
	step, buildDir := newCall(), c.BuildDir()
	_, err := resource.Put(t.Context(), request, buildDir, step)
	log := c.ended(step, err)
	c.leftNoSecret(buildDir)
	if err == nil || !strings.HasSuffix(log, "Error: "+err.Error()+"\n") {
		t.Fatalf("Put returned %v, which is not the end of its log:\n%s", err, log)
	}
}

func TestTwoPutsAtOnce(t *testing.T) {
	c := newCaller(t, testenv.Terraform)
	// Each apply waits for the other, so both succeed only if they overlap.
	const meet = `touch $MEETING/$TF_VAR_greeting; timeout 60 sh -c 'until [ -e $MEETING/blue -a -e $MEETING/green ]; do sleep 0.05; done'`
	meeting := t.TempDir()
	type put struct {
		name, other, buildDir string
		step                  *call
		response              resource.Response
		err                   error
	}
	puts := []*put{{name: "blue", other: "green"}, {name: "green", other: "blue"}}
	var running sync.WaitGroup
	for _, p := range puts {
		p.step, p.buildDir = newCall(), c.BuildDir()
		request := c.request(harness.Map{
			"env_name": p.name,
			"vars":     harness.Map{"command": meet},
			"env":      harness.Map{"MEETING": meeting, "TF_VAR_greeting": p.name},
		}, resource.Version{})
		running.Go(func() { p.response, p.err = resource.Put(t.Context(), request, p.buildDir, p.step) })
	}
	running.Wait()

	for _, p := range puts {
		log := c.succeeded(p.step, p.err)
		c.leftNoSecret(p.buildDir)
		if strings.Contains(log, `"`+p.other+`"`) {
			t.Fatalf("the log of %s has lines of %s:\n%s", p.name, p.other, log)
		}
		c.Source["env_name"] = p.name
		c.check(t.Context(), p.response.Version)
		_, dir := c.get(t.Context(), p.response.Version)
		harness.Contains(t, harness.ReadFile(t, dir, "metadata"), `{"greeting":"`+p.name+`"}`)
	}
}
