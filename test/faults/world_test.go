package faults

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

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
	name string
	// cloud has a file for each thing that exists. The files in flags steer the module's commands.
	cloud, flags string
}

func newWorld(t *testing.T, engine testenv.Engine) *world {
	t.Helper()
	w := &world{Resource: harness.New(t, engine), name: "staging", cloud: t.TempDir(), flags: t.TempDir()}
	w.Env["CLOUD"], w.Env["FLAGS"], w.Env["TF_VAR_cloud"] = w.cloud, w.flags, w.cloud
	w.Source["env_name"], w.Source["terraform_source"] = w.name, "repo"
	// One attempt, or the engine's SDK would hide every fault that does not last.
	w.BackendConfig()["max_retries"] = 1
	w.module("things")
	if engine == testenv.Terraform013 {
		w.edit("terraform_data", "null_resource")
	}
	if w.BackendConfig()["use_lockfile"] == nil {
		w.UseDynamoDB()
	}
	return w
}

var setUps = map[string]func(*testing.T) *world{
	"0.13":      func(t *testing.T) *world { return newWorld(t, testenv.Terraform013) },
	"1.5":       func(t *testing.T) *world { return newWorld(t, testenv.Terraform15) },
	"terraform": func(t *testing.T) *world { return newWorld(t, testenv.Terraform) },
	"tofu":      func(t *testing.T) *world { return newWorld(t, testenv.OpenTofu) },
	"storage":   func(t *testing.T) *world { w := newWorld(t, testenv.Terraform); w.UseStorage(); return w },
}

func outages() map[string]func(*testing.T) *world {
	cases := maps.Clone(setUps)
	cases["encrypted"] = func(t *testing.T) *world { return setUps["tofu"](t).encrypted() }
	return cases
}

// useHTTP keeps the state in an http backend, which has only the default workspace.
func (w *world) useHTTP() {
	w.UseBackend("http")
	w.Source["env_name"] = "default"
}

func (w *world) key() string { return harness.S3Key(w.name) }

func (w *world) planKey() string { return harness.S3Key(w.name + "-plan") }

// write adds a file to the module.
func (w *world) write(name, text string) { w.Write(filepath.Join("repo", name), text) }

func (w *world) module(name string) {
	w.write("main.tf", harness.ReadFile(w.T, "testdata", name, "main.tf"))
}

func (w *world) edit(old, replacement string) {
	w.write("main.tf", strings.ReplaceAll(harness.ReadFile(w.T, w.Inputs, "repo", "main.tf"), old, replacement))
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

const encryption = `
key_provider "pbkdf2" "k" {
  passphrase = "canary-state-passphrase"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
state { method = method.aes_gcm.m }
`

func (w *world) encrypted() *world {
	w.Source["env"] = Map{"TF_ENCRYPTION": encryption}
	w.Stored = func(string) ([]byte, bool) {
		sealed, ok := w.S3.Get(w.key())
		if !strings.Contains(string(sealed), "encrypted_data") {
			w.T.Fatalf("the state is not encrypted:\n%s", sealed)
		}
		dir := w.T.TempDir()
		harness.WriteFile(w.T, filepath.Join(dir, "terraform.tfstate"), string(sealed))
		return []byte(w.Engine.Run(w.T, dir, w.environ(), "state", "pull")), ok
	}
	return w
}

// dumping leaves the engine no place for errored.tfstate, so that it prints the state.
func (w *world) dumping() *world {
	w.write("errored.tfstate/in-the-way", "")
	return w
}

func (w *world) impatient() { w.Env["TF_RESOURCE_RECOVERY_TIMEOUT"] = "500ms" }

// inConcourse gives a put the variables of a build.
func (w *world) inConcourse() {
	w.Env["ATC_EXTERNAL_URL"], w.Env["BUILD_TEAM_NAME"], w.Env["BUILD_ID"] = "https://ci.invalid", "ops", "1234"
}
