package examples

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/test/harness"
)

// outcome is the status of a build or a step.
type outcome string

const (
	started   outcome = "started"
	succeeded outcome = "succeeded"
	failed    outcome = "failed"
	errored   outcome = "errored"
	aborted   outcome = "aborted"
	// timedOut is only a mishap. For the hooks, a step that has timed out has failed.
	timedOut outcome = "timed out"
)

// build is one run of a job.
type build struct {
	*player
	pipeline *pipeline
	job      job
	outcome  outcome
	log      string
	// inputs and outputs hold the versions of its gets and its puts.
	inputs, outputs map[string]version
	// artifacts holds the directory of each.
	artifacts map[string]string
	locals    harness.Map
	// masked are the values that a task's log does not show.
	masked []string
	// tokens are those that an idtoken var source has signed for it.
	tokens []string
}

func (p *pipeline) startWith(j job, inputs map[string]version) {
	p.builds = append(p.builds, &build{
		player: p.player, pipeline: p, job: j, outcome: started,
		inputs: inputs, outputs: map[string]version{}, artifacts: map[string]string{}, locals: harness.Map{},
	})
}

// String names the job, and its pipeline too unless that is the first.
func (b *build) String() string {
	return strings.TrimPrefix(b.pipeline.name+"/"+b.job.Name, "main/")
}

// passed returns the version of a resource that the build hands on to later jobs.
func (b *build) passed(name string) version {
	return cmp.Or(b.outputs[name], b.inputs[name])
}

// run runs a step and its hooks, as atc/exec in Concourse's source does.
func (b *build) run(s step) outcome {
	result := b.runWithoutHooks(s)
	hooks := map[outcome]*step{failed: s.OnFailure, errored: s.OnError, aborted: s.OnAbort}
	if hook := hooks[result]; hook != nil {
		b.run(*hook)
	}
	if s.Ensure == nil {
		return result
	}
	if ensured := b.run(*s.Ensure); result == succeeded {
		return ensured
	}
	return result
}

func (b *build) runWithoutHooks(s step) outcome {
	if mishap, due := b.mishaps[s.String()]; due {
		delete(b.mishaps, s.String())
		return b.suffer(s, mishap)
	}
	switch {
	case s.Across != nil:
		return b.across(s)
	case s.Get != "":
		return b.get(s.Get, b.inputs[s.Get], s.Params)
	case s.Put != "":
		return b.put(s)
	case s.Task != "":
		return b.task(s.Config)
	case s.LoadVar != "":
		return b.loadVar(s)
	case s.SetPipeline != "":
		return b.setPipeline(s)
	}
	for _, inner := range slices.Concat(s.Do, s.InParallel) {
		if result := b.run(inner); result != succeeded {
			return result
		}
	}
	return succeeded
}

// suffer ends a step with a mishap. A put of our type is stopped part way, and any other step does nothing.
func (b *build) suffer(s step, mishap outcome) outcome {
	if s.Put != "" && b.pipeline.resource(s.Put).Type == "terraform" {
		b.interruptPut(s)
	}
	if mishap != timedOut {
		return mishap
	}
	if s.Timeout == 0 {
		b.t.Fatalf("%s has no timeout, so it would hang for ever", s)
	}
	return failed
}

// mount returns a new directory with a copy of each of the artifacts.
func (b *build) mount(names []string) string {
	dir := b.t.TempDir()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		harness.Must(b.t, os.CopyFS(filepath.Join(dir, name), os.DirFS(b.artifact(name))))
	}
	return dir
}

func (b *build) artifact(name string) string {
	b.t.Helper()
	if b.artifacts[name] == "" {
		b.t.Fatalf("%s has no artifact %q at this point:\n%s", b, name, b.log)
	}
	return b.artifacts[name]
}

// read returns a file of one of the build's artifacts.
func (b *build) read(path string) string {
	b.t.Helper()
	name, rest, _ := strings.Cut(path, "/")
	return harness.ReadFile(b.t, b.artifact(name), rest)
}
