package faults

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// The helpers in this file do what a verdict tells the user to do.

var unlockStep = regexp.MustCompile(`(?m)^ +- put: .*\n +no_get: true\n +params: .*$`)

// unlock runs the step that a put has printed, in a build with no inputs.
func (w *world) unlock(result *harness.Result) *harness.Result {
	w.T.Helper()
	var steps []struct{ Params Map }
	if err := yaml.Unmarshal([]byte(unlockStep.FindString(result.Log)), &steps); err != nil || len(steps) != 1 {
		w.T.Fatalf("no unlock step (%v) in:\n%s", err, result.Log)
	}
	bare := *w.Resource
	bare.Inputs, bare.Source = w.T.TempDir(), maps.Clone(w.Source)
	delete(bare.Source, "terraform_source")
	return bare.Put(steps[0].Params)
}

// fly stands in for the real one, and knows only the build of inConcourse. The
// container is this machine, so it just runs the command that it is given.
const fly = `fly() {
  case "$*" in
    "intercept --url https://ci.invalid/teams/ops/builds/1234 --step-type put -- "*) ;;
    "intercept --url https://ci.invalid/teams/ops/builds/1234 --handle $(uname -n) -- "*) ;;
    *) return 1
  esac
  shift 6; "$@"
}
`

// followSteps runs the commands in a verdict.
func (w *world) followSteps(result *harness.Result) {
	w.T.Helper()
	w.followStepsIn(w.T.TempDir(), result)
}

func (w *world) followStepsIn(dir string, result *harness.Result) {
	w.T.Helper()
	var settings strings.Builder
	config, _ := w.Source["backend_config"].(Map)
	for name, value := range config {
		fmt.Fprintf(&settings, "%s = %s\n", name, harness.EncodeJSON(w.T, value))
	}
	harness.WriteFile(w.T, filepath.Join(dir, "backend.hcl"), settings.String())
	steps := regexp.MustCompile(`(?m)^  (fly|cp|mv|echo|terraform|tofu|aws) .*$`).FindAllString(result.Verdict(), -1)
	if unlock := regexp.MustCompile("run `(.* )ID` and push again").FindStringSubmatch(result.Verdict()); unlock != nil {
		push := steps[len(steps)-1]
		steps[len(steps)-1] += ` 2> refusal || { ` + unlock[1] + `$(sed -n 's/.* ID: *//p' refusal | tail -1) && ` + push + `; }`
	}
	script := fly + `aws() { cp "$3" upload; echo "$4 $6" > destination; }` + "\n" + strings.Join(steps, "\n")
	shell := exec.Command("/bin/sh", "-ec", script)
	shell.Dir, shell.Env = dir, w.environ()
	if output, err := shell.CombinedOutput(); err != nil {
		w.T.Fatalf("%s\n%v\n%s", script, err, output)
	}
	if w.Source["storage"] != nil {
		key, ok := strings.CutSuffix(harness.ReadFile(w.T, dir, "destination"), " "+w.Proxy.URL+"\n")
		if !ok {
			w.T.Fatalf("the upload goes elsewhere:\n%s", result.Log)
		}
		w.S3.Put(strings.TrimPrefix(key, "s3://"+testenv.S3Bucket+"/"), []byte(harness.ReadFile(w.T, dir, "upload")))
	}
}

// environ is the environment of a person who has exported the pipeline's `env`.
func (w *world) environ() []string {
	env := maps.Clone(w.Env)
	pipeline, _ := w.Source["env"].(Map)
	for name, value := range pipeline {
		env[name] = value.(string)
	}
	env["TF_CLI_ARGS_state_push"] = "-no-color"
	return testenv.Environ(env)
}
