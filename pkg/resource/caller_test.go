package resource_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// module runs var.command while it is applied.
const module = `
variable "greeting" { default = "hello" }
variable "command" { default = "true" }
resource "terraform_data" "work" {
  provisioner "local-exec" { command = var.command }
}
output "greeting" { value = var.greeting }
`

// caller is a Go program that calls Check, Get and Put.
type caller struct {
	*harness.Resource
	t *testing.T
}

// newCaller gives this process the environment of the harness's container and
// nothing else, so a test that uses it cannot run in parallel with another.
func newCaller(t *testing.T, engine testenv.Engine) caller {
	r := harness.New(t, engine)
	r.Source["env_name"], r.Source["terraform_source"] = "staging", "repo"
	r.Write("repo/main.tf", module)
	r.Env["TMPDIR"] = harness.ShortTempDir(t)
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "") // this restores the variable when the test ends
		harness.Must(t, os.Unsetenv(name))
	}
	for name, value := range r.Env {
		t.Setenv(name, value)
	}
	return caller{Resource: r, t: t}
}

func (c caller) request(params harness.Map, version resource.Version) resource.Request {
	return harness.DecodeJSON[resource.Request](c.t, string(c.Request(params, version)))
}

// process is what a step shares with its caller and must leave alone.
type process struct {
	Environ []string
	Dir     string
}

func thisProcess() process {
	dir, _ := os.Getwd() // if it fails, the directory differs
	return process{Environ: slices.Sorted(slices.Values(os.Environ())), Dir: dir}
}

// call is the log of one step. It has no lock, so the race detector finds a step that makes two writes at once.
type call struct {
	log    strings.Builder
	before process
	// changed is how the process has differed from before, at any write.
	changed string
}

func newCall() *call { return &call{before: thisProcess()} }

// Write also looks at the process, because a change that is undone later still reaches the caller's other goroutines.
func (c *call) Write(text []byte) (int, error) {
	c.changed += cmp.Diff(c.before, thisProcess())
	return c.log.Write(text)
}

// ended demands that a step has leaked nothing and has left the caller's process as it was. It returns the log.
func (c caller) ended(step *call, err error) string {
	c.t.Helper()
	log := step.log.String()
	harness.Must(c.t, c.Leaks(log))
	if err != nil {
		harness.Must(c.t, c.Leaks(err.Error()))
	}
	if changed := step.changed + cmp.Diff(step.before, thisProcess()); changed != "" {
		c.t.Fatalf("the step changed its caller's process:\n%s", changed)
	}
	return log
}

// succeeded is ended for a step that must succeed.
func (c caller) succeeded(step *call, err error) string {
	c.t.Helper()
	log := c.ended(step, err)
	if err != nil {
		c.t.Fatalf("the step failed:\n%s", log)
	}
	return log
}

// leftNoSecret searches a put's build directory, and the temporary directory.
func (c caller) leftNoSecret(buildDir string) {
	c.t.Helper()
	for _, dir := range []string{buildDir, c.Env["TMPDIR"]} {
		harness.Must(c.t, harness.SecretsIn(dir, func(string) bool { return false }))
	}
}

// get returns the answer, and the directory of the files.
func (c caller) get(ctx context.Context, version resource.Version) (resource.Response, string) {
	c.t.Helper()
	step, dir := newCall(), c.t.TempDir()
	response, err := resource.Get(ctx, c.request(nil, version), dir, step)
	c.succeeded(step, err)
	return response, dir
}

func (c caller) check(ctx context.Context, want ...resource.Version) {
	c.t.Helper()
	step := newCall()
	versions, err := resource.Check(ctx, c.request(nil, resource.Version{}), step)
	c.succeeded(step, err)
	if !slices.Equal(versions, want) {
		c.t.Fatalf("Check returned %+v, want %+v", versions, want)
	}
}
