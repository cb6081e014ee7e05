// Package backends drives the three binaries against every backend that can run on loopback.
package backends

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

type Map = harness.Map

var current = []testenv.Engine{testenv.Terraform, testenv.OpenTofu}

// outputsOnly works on every engine, and starts no provider.
const outputsOnly = `
variable "greeting" { default = "hello" }
output "greeting" { value = var.greeting }
`

// holding has an apply that lasts for as long as the file var.hold exists.
const holding = outputsOnly + `
variable "hold" { default = "/nonexistent" }
resource "terraform_data" "work" {
  triggers_replace = var.hold
  provisioner "local-exec" {
    command = "echo HOLD$((1+1)); while [ -e ${var.hold} ]; do sleep 0.1; done"
  }
}
`

// pipeline is a resource, its inputs, and a view of its backend that bypasses both.
type pipeline struct {
	*harness.Resource
	t      *testing.T
	inputs string
	// stored and store reach a workspace's bytes.
	stored func(workspace string) ([]byte, bool)
	store  func(workspace string, state []byte)
}

// on starts a server for a backend, with the module outputsOnly in repo/.
func on(t *testing.T, backend string, engine testenv.Engine) *pipeline {
	p := &pipeline{Resource: harness.New(t, engine), t: t, inputs: t.TempDir()}
	p.write("repo/main.tf", outputsOnly)
	config := p.config()
	switch backend {
	case "s3":
		key := func(workspace string) string {
			return strings.TrimPrefix("env:/"+workspace+"/terraform.tfstate", "env:/default/")
		}
		p.stored = func(workspace string) ([]byte, bool) { return p.S3.Get(key(workspace)) }
		p.store = func(workspace string, state []byte) { p.S3.Put(key(workspace), state) }
	case "gcs":
		server := testenv.StartGCS(t)
		config, p.stored, p.store = server.BackendConfig(), server.Get, server.Put
	case "pg":
		server := testenv.StartPostgres(t)
		config, p.stored, p.store = server.BackendConfig(), server.Get, server.Put
	case "consul":
		server := testenv.StartConsul(t)
		config, p.stored, p.store = server.BackendConfig(), server.Get, server.Put
	case "http":
		server := testenv.StartHTTPBackend(t)
		config = server.BackendConfig()
		p.stored = func(string) ([]byte, bool) { return server.Get() }
		p.store = func(_ string, state []byte) { server.Put(state) }
	case "local":
		dir := t.TempDir()
		file := func(workspace string) string { return filepath.Join(dir, workspace, "terraform.tfstate") }
		config = Map{"path": file("default.d/default"), "workspace_dir": dir}
		place := func(workspace string) string {
			if workspace == "default" {
				return config["path"].(string)
			}
			return file(workspace)
		}
		p.Source["allow_local_backend"] = true
		p.stored = func(workspace string) ([]byte, bool) {
			state, err := os.ReadFile(place(workspace))
			return state, err == nil
		}
		p.store = func(workspace string, state []byte) { writeFile(t, place(workspace), string(state)) }
	}
	p.Source["backend_type"], p.Source["backend_config"] = backend, config
	return p
}

// each runs a test in parallel on each of the engines.
func each(t *testing.T, engines []testenv.Engine, test func(*testing.T, testenv.Engine)) {
	t.Parallel()
	for _, engine := range engines {
		t.Run(engine.String(), func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

func (p *pipeline) config() Map { return p.Source["backend_config"].(Map) }

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (p *pipeline) write(name, content string) {
	writeFile(p.t, filepath.Join(p.inputs, name), content)
}

func (p *pipeline) start(params Map) *harness.Run {
	all := Map{"terraform_source": "repo"}
	maps.Copy(all, params)
	return p.StartPut(p.inputs, all)
}

func (p *pipeline) ok(r *harness.Result) *harness.Result {
	p.t.Helper()
	if !r.OK {
		p.t.Fatalf("the step failed:\n%s\nengine runs: %q", r.Log, p.Runs())
	}
	return r
}

// refused demands a failure whose verdict matches pattern.
func (p *pipeline) refused(r *harness.Result, pattern string) *harness.Result {
	p.t.Helper()
	if r.OK || !regexp.MustCompile(pattern).MatchString(r.Verdict()) {
		p.t.Fatalf("wanted a failure that says %q, got %s\n%s", pattern, r.Stdout, r.Log)
	}
	return r
}

func (p *pipeline) put(params Map) resource.Version {
	p.t.Helper()
	return p.ok(p.start(params).Wait()).Version
}

func (p *pipeline) putFails(params Map, pattern string) *harness.Result {
	p.t.Helper()
	return p.refused(p.start(params).Wait(), pattern)
}

// checks demands that check answers with exactly these versions.
func (p *pipeline) checks(want ...resource.Version) *harness.Result {
	p.t.Helper()
	r := p.ok(p.Check(resource.Version{}))
	if !slices.Equal(r.Versions, want) {
		p.t.Fatalf("check answered %+v, want %+v\n%s", r.Versions, want, r.Log)
	}
	return r
}

// gets demands that get delivers this version, with text in one of its files.
func (p *pipeline) gets(version resource.Version, file, text string) {
	p.t.Helper()
	r := p.ok(p.Get(version, nil, p.t.TempDir()))
	content, err := os.ReadFile(filepath.Join(r.Dir, file))
	if err != nil || r.Version != version || !strings.Contains(string(content), text) {
		p.t.Fatalf("get of %+v answered %+v, with %q in %s (%v), want %q\n%s", version, r.Version, content, file, err, text, r.Log)
	}
}

// holds demands that the backend itself has, or lacks, a workspace.
func (p *pipeline) holds(workspace string, want bool) {
	p.t.Helper()
	if state, exists := p.stored(workspace); exists != want {
		p.t.Fatalf("the backend has %q: %v, want %v\n%s", workspace, exists, want, state)
	}
}

// commands returns the engine's commands since it was last asked, without flags and operands.
func (p *pipeline) commands() []string {
	var commands []string
	for _, run := range p.Runs() {
		commands = append(commands, regexp.MustCompile(`^((state|workspace) )?\S+`).FindString(run))
	}
	return commands
}

func (p *pipeline) ran(want ...string) {
	p.t.Helper()
	if got := p.commands(); !slices.Equal(got, want) {
		p.t.Errorf("the engine ran %q, want %q", got, want)
	}
}

// stateWith returns a state as Terraform 0.13 would store it, with the given JSON for outputs and resources.
func stateWith(outputs, resources string) []byte {
	return []byte(`{"version":4,"terraform_version":"0.13.7","serial":7,"lineage":"` + lineage + `","outputs":{` + outputs + `},"resources":[` + resources + "]}\n")
}

const lineage = "5e1f0c1e-0000-4000-8000-000000000007"

var plainState = stateWith(`"greeting":{"value":"seeded","type":"string"}`, "")

func seeded(name string) resource.Version {
	return resource.Version{EnvName: name, Serial: "7", Lineage: lineage}
}

// decodeInto keeps numbers exact.
func decodeInto(t *testing.T, text []byte, value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}

// merge sets keys, and removes those whose value is nil.
func merge(into, from Map) {
	maps.Copy(into, from)
	maps.DeleteFunc(into, func(_ string, value any) bool { return value == nil })
}
