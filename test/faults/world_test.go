package faults

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// Map is a piece of a pipeline.
type Map = harness.Map

// The engines that can lock on s3 without DynamoDB.
var current = map[string]testenv.Engine{"terraform": testenv.Terraform, "tofu": testenv.OpenTofu}

// world is one environment: its resource, its module, and the cloud that the module builds in.
type world struct {
	*harness.Resource
	t      *testing.T
	engine testenv.Engine
	name   string
	// cloud has a file for each thing that exists. The files in flags steer the module's commands.
	inputs, cloud, flags string
	// stored returns the state, wherever this world keeps it.
	stored func() ([]byte, bool)
	locked func() bool
}

func newWorld(t *testing.T, engine testenv.Engine) *world {
	t.Helper()
	w := &world{
		Resource: harness.New(t, engine), t: t, engine: engine, name: "staging",
		inputs: t.TempDir(), cloud: t.TempDir(), flags: t.TempDir(),
	}
	w.Env["CLOUD"], w.Env["FLAGS"], w.Env["TF_VAR_cloud"] = w.cloud, w.flags, w.cloud
	w.Source["env_name"], w.Source["terraform_source"] = w.name, "repo"
	// One attempt, or the engine's SDK would hide every fault that does not last.
	w.backend()["max_retries"] = 1
	w.stored = func() ([]byte, bool) { return w.S3.Get(w.key()) }
	w.locked = func() bool {
		return slices.ContainsFunc(w.S3.Keys(), func(key string) bool { return strings.HasSuffix(key, ".tflock") })
	}
	w.module("things")
	if engine == testenv.Terraform013 {
		w.edit("terraform_data", "null_resource")
	}
	if w.backend()["use_lockfile"] == nil {
		w.useDynamoDB()
	}
	return w
}

func (w *world) backend() Map { return w.Source["backend_config"].(Map) }

func (w *world) key() string { return "env:/" + w.name + "/terraform.tfstate" }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) read(path string) string {
	w.t.Helper()
	text, err := os.ReadFile(path)
	w.must(err)
	return string(text)
}

// write adds a file to the module.
func (w *world) write(name, text string) {
	path := filepath.Join(w.inputs, "repo", name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	w.must(os.WriteFile(path, []byte(text), 0o644))
}

func (w *world) module(name string) {
	w.write("main.tf", w.read(filepath.Join("testdata", name, "main.tf")))
}

func (w *world) edit(old, replacement string) {
	w.write("main.tf", strings.ReplaceAll(w.read(filepath.Join(w.inputs, "repo", "main.tf")), old, replacement))
}

func (w *world) bucket() Map {
	return Map{
		"bucket": testenv.S3Bucket, "bucket_path": "old", "endpoint": w.Proxy.URL,
		"access_key_id": testenv.S3AccessKey, "secret_access_key": testenv.S3SecretKey,
	}
}

func (w *world) inBucket() ([]byte, bool) {
	if state, ok := w.S3.Get("old/" + w.name + ".tfstate.tainted"); ok {
		return state, true
	}
	return w.S3.Get("old/" + w.name + ".tfstate")
}

func (w *world) useStorage() {
	delete(w.Source, "backend_type")
	delete(w.Source, "backend_config")
	w.Source["storage"], w.stored = w.bucket(), w.inBucket
}

// withOldState leaves the thing "a" in the old bucket, for migrated_from_storage to move.
func (w *world) withOldState() {
	w.succeed(things("a"))
	state, _ := w.stored()
	w.S3.Delete(w.key())
	w.S3.Put("old/"+w.name+".tfstate", state)
	w.Source["migrated_from_storage"] = w.bucket()
	w.stored = func() ([]byte, bool) {
		if state, _ := w.S3.Get(w.key()); len(thingsIn(w.t, state)) > 0 {
			return state, true
		}
		return w.inBucket()
	}
}

// withLegacyState leaves the thing "a" under the provider address of Terraform 0.12.
func (w *world) withLegacyState() {
	w.edit("terraform_data", "null_resource")
	w.succeed(things("a"))
	state, _ := w.stored()
	legacy := regexp.MustCompile(`provider\[\\"[^"]+/null\\"\]`).ReplaceAll(state, []byte("provider.null"))
	if len(legacy) == len(state) {
		w.t.Fatalf("the state names no provider:\n%s", state)
	}
	w.S3.Put(w.key(), legacy)
}

func things(names ...string) Map { return Map{"vars": Map{"things": names}} }

func afterwards(command string) Map { return Map{"vars": Map{"afterwards": command}} }

// holding makes an apply wait, once every thing exists, until the test raises the flag "go".
var holding = afterwards(`echo now-$((1+1)); while [ -d $FLAGS -a ! -e $FLAGS/go ]; do sleep 0.1; done`)

const isHolding = `now-2`

func with(params Map, more Map) Map {
	merged := Map{}
	maps.Copy(merged, more)
	maps.Copy(merged, params)
	return merged
}

func (w *world) raise(flag string) { w.must(os.WriteFile(filepath.Join(w.flags, flag), nil, 0o600)) }

func (w *world) start(params Map) *harness.Run { return w.StartPut(w.inputs, params) }

func (w *world) succeed(params Map) *harness.Result {
	w.t.Helper()
	return w.succeeded(w.start(params).Wait())
}

func (w *world) succeeded(result *harness.Result) *harness.Result {
	w.t.Helper()
	if !result.OK {
		w.t.Fatalf("it failed:\n%s", result.Log)
	}
	return result
}

// failed demands a verdict that matches each pattern.
func (w *world) failed(result *harness.Result, patterns ...string) *harness.Result {
	w.t.Helper()
	if result.OK {
		w.t.Fatalf("it succeeded:\n%s%s", result.Log, result.Stdout)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(result.Verdict()) {
			w.t.Fatalf("the verdict does not match %q:\n%s", pattern, result.Log)
		}
	}
	return result
}

// logged demands that the log matches pattern so many times.
func (w *world) logged(result *harness.Result, times int, pattern string) {
	w.t.Helper()
	if n := len(regexp.MustCompile(pattern).FindAllString(result.Log, -1)); n != times {
		w.t.Fatalf("the log matches %q %d times, not %d:\n%s", pattern, n, times, result.Log)
	}
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// existing lists the things in the cloud, each as KEY.ID.
func (w *world) existing() (found []string) {
	entries, err := os.ReadDir(w.cloud)
	w.must(err)
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func thingsIn(t *testing.T, text []byte) (found []string) {
	var state struct {
		Resources []struct {
			Name      string
			Instances []struct {
				Key        any `json:"index_key"`
				Attributes struct{ ID, Filename string }
			}
		}
	}
	if err := json.Unmarshal(text, &state); err != nil && len(text) > 0 {
		t.Fatalf("the state is damaged: %v", err)
	}
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			if file := instance.Attributes.Filename; file != "" {
				found = append(found, filepath.Base(file))
			} else if resource.Name == "thing" {
				found = append(found, instance.Key.(string)+"."+instance.Attributes.ID)
			}
		}
	}
	slices.Sort(found)
	return found
}

// recorded lists the things in the state.
func (w *world) recorded() []string {
	state, _ := w.stored()
	return thingsIn(w.t, state)
}

// consistent demands that the state records exactly what exists.
func (w *world) consistent(log string) {
	w.t.Helper()
	if existing, recorded := w.existing(), w.recorded(); !slices.Equal(existing, recorded) {
		w.t.Fatalf("%v exist, but the state has %v:\n%s", existing, recorded, log)
	}
}

// has demands one of each thing, all in the state, and no lock.
func (w *world) has(result *harness.Result, keys ...string) {
	w.t.Helper()
	w.consistent(result.Log)
	var found []string
	for _, thing := range w.existing() {
		key, _, _ := strings.Cut(thing, ".")
		found = append(found, key)
	}
	if !slices.Equal(found, keys) {
		w.t.Fatalf("%v exist, not %v:\n%s", found, keys, result.Log)
	}
	if w.locked() {
		w.t.Fatalf("a lock remains among %v:\n%s", w.S3.Keys(), result.Log)
	}
}

var unlockStep = regexp.MustCompile(`(?m)^ +- put: .*\n +no_get: true\n +params: .*$`)

// unlock runs the step that a put has printed, in a build with no inputs.
func (w *world) unlock(result *harness.Result) *harness.Result {
	w.t.Helper()
	var steps []struct{ Params Map }
	if err := yaml.Unmarshal([]byte(unlockStep.FindString(result.Log)), &steps); err != nil || len(steps) != 1 {
		w.t.Fatalf("no unlock step (%v) in:\n%s", err, result.Log)
	}
	delete(w.Source, "terraform_source")
	defer func() { w.Source["terraform_source"] = "repo" }()
	return w.Put(w.t.TempDir(), steps[0].Params)
}

// objects returns the whole bucket.
func (w *world) objects() map[string]string {
	objects := map[string]string{}
	for _, key := range w.S3.Keys() {
		body, _ := w.S3.Get(key)
		objects[key] = string(body)
	}
	return objects
}
