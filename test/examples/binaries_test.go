package examples

import (
	"maps"
	"slices"
	"strconv"
	"syscall"
	"time"

	"terraform-resource/test/harness"
)

// container returns a place in which to run check, in or out for a resource of our type.
func (p *player) container(declared declaration) *harness.Resource {
	container := *p.worker
	container.Source = declared.Source
	container.Env = maps.Clone(p.worker.Env)
	return &container
}

// stepContainer adds the variables that a get and a put are given, and a check is not.
func (b *build) stepContainer(declared declaration) *harness.Resource {
	container := b.container(declared)
	maps.Copy(container.Env, map[string]string{
		"BUILD_ID":            strconv.Itoa(slices.Index(b.builds, b) + 1),
		"BUILD_NAME":          strconv.Itoa(slices.Index(b.pipeline.buildsOf(b.job.Name), b) + 1),
		"BUILD_JOB_NAME":      b.job.Name,
		"BUILD_PIPELINE_NAME": b.pipeline.name,
		"BUILD_TEAM_NAME":     "main",
		"ATC_EXTERNAL_URL":    "https://ci.example.com",
	})
	return container
}

func (b *build) runIn(declared declaration, v version, written harness.Map, dir string) (ok bool) {
	params := filledSection(b.t, "get_params", written, b.lookUp)
	result := b.stepContainer(declared).Get(v.terraform, params, dir)
	b.log += result.Log
	return result.OK
}

func (b *build) startOut(s step) *harness.Run {
	params := filledSection(b.t, "params", s.Params, b.lookUp)
	container := b.stepContainer(b.pipeline.resource(s.Put))
	container.Inputs = b.mountDetected(s.Params)
	return container.StartPut(params)
}

// stallingResource keeps an apply from ending. A story commits it before a mishap befalls a put of our type.
const stallingResource = `resource "terraform_data" "stall" {
  provisioner "local-exec" {
    command = "echo stalling; exec sleep 120"
  }
}
`

// interruptPut waits until the apply stalls, and then does what Concourse does at a timeout or an abort.
func (b *build) interruptPut(s step) {
	out := b.startOut(s)
	out.WaitFor(`\(local-exec\): stalling`)
	harness.Must(b.t, out.Cmd.Process.Signal(syscall.SIGTERM))
	kill := time.AfterFunc(10*time.Second, func() { _ = out.Cmd.Process.Kill() })
	defer kill.Stop()
	b.log += out.Wait().Log
}
