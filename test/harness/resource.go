// Package harness runs the three binaries the way Concourse does, holds every
// run to the rules that no run may break, and has the assertions of all
// end-to-end tests. A test starts with New, or is a script that Scripts runs.
package harness

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"terraform-resource/internal/testenv"
)

// Map is a piece of a pipeline.
type Map = map[string]any

// Merge sets keys, and removes those whose value is nil.
func Merge(into, from Map) {
	for key, value := range from {
		into[key] = value
		if value == nil {
			delete(into, key)
		}
	}
}

// With returns a new map that has the keys of both. Those of the first win.
func With(first, second Map) Map {
	both := Map{}
	maps.Copy(both, second)
	maps.Copy(both, first)
	return both
}

// Resource is one resource of a pipeline, with its state on an S3 server of its own.
type Resource struct {
	T      testenv.T
	Engine testenv.Engine
	// Source starts as the s3 backend behind Proxy.
	Source Map
	// Params are given to every put, unless it has its own value for a key.
	Params Map
	// Env is the environment of the container.
	Env map[string]string
	// Inputs is the directory of which each put gets a fresh copy.
	Inputs string
	// Plant adds a secret under every key that can hold one. It starts on; a
	// script turns it off for the steps that should succeed, so that the plain path is tested too.
	Plant bool
	S3    *testenv.S3
	Proxy *Proxy
	Backend

	runLog  string
	outside *Proxy
}

// New returns a resource in whose image only the given engine is installed, on PATH.
func New(t testenv.T, engine testenv.Engine) *Resource {
	t.Helper()
	r := &Resource{
		T: t, Engine: engine, Env: testenv.Offline(t), Inputs: t.TempDir(), Plant: true,
		S3: testenv.StartS3(t), runLog: filepath.Join(t.TempDir(), "runs"),
	}
	r.Proxy = StartProxy(t, r.S3.Handler)
	// Should a test ever want a download by mistake, it finds a server that has none.
	r.Source = Map{"engine_mirror": r.S3.URL}
	r.Env["NO_COLOR"] = "1"
	r.Env["GOGC"] = "400" // thousands of short engine runs are a quarter faster for it
	// Anything that would leave this machine comes here instead, and fails the test.
	r.outside = StartProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	r.Env["HTTP_PROXY"], r.Env["HTTPS_PROXY"], r.Env["NO_PROXY"] = r.outside.URL, r.outside.URL, "127.0.0.1,localhost"
	r.UseBackend("s3")
	r.Use(engine)
	return r
}

// Write adds a file to the inputs.
func (r *Resource) Write(name, content string) {
	r.T.Helper()
	WriteFile(r.T, filepath.Join(r.Inputs, name), content)
}

// Use replaces the engines on PATH. Each one notes its runs for Runs.
func (r *Resource) Use(engines ...testenv.Engine) {
	r.T.Helper()
	dir := r.T.TempDir()
	for _, engine := range engines {
		WriteSpy(r.T, dir, engine.Path(r.T), r.runLog)
	}
	r.Env["PATH"] = dir + ":/usr/bin:/bin"
}

// WriteSpy writes a program into dir that adds its arguments to the file log, and then runs the real program.
func WriteSpy(t testenv.T, dir, program, log string) {
	t.Helper()
	WriteProgram(t, filepath.Join(dir, filepath.Base(program)), fmt.Sprintf("echo \"$*\" >> '%s'\nexec '%s' \"$@\"", log, program))
}

// Runs returns the command lines of the engine since it was last asked.
func (r *Resource) Runs() []string {
	log, _ := os.ReadFile(r.runLog) // there is none before the first run
	_ = os.Remove(r.runLog)
	return strings.FieldsFunc(string(log), func(c rune) bool { return c == '\n' })
}

var subcommand = regexp.MustCompile(`^((state|workspace) )?\S+`)

// Commands is Runs without the flags and operands.
func (r *Resource) Commands() (commands []string) {
	for _, run := range r.Runs() {
		commands = append(commands, subcommand.FindString(run))
	}
	return commands
}

// Ran demands that Commands returns exactly these.
func (r *Resource) Ran(want ...string) {
	r.T.Helper()
	if got := r.Commands(); !slices.Equal(got, want) {
		r.T.Fatalf("the engine ran %q, want %q", got, want)
	}
}
