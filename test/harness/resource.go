// Package harness runs the three binaries the way Concourse does, and holds
// every run to the rules that no run may break.
package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
)

// Map is a piece of a pipeline.
type Map = map[string]any

// Binaries builds check, in and out once, and returns their directory.
var Binaries = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(testenv.Root(), ".tools", "test-bin")
	if given := os.Getenv("TF_RESOURCE_TEST_BIN"); given != "" {
		return given, nil
	}
	build := exec.Command("go", "build", "-o", dir+"/", "./cmd/...")
	build.Dir, build.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return dir, nil
})

// Resource is one resource of a pipeline, with its state on an S3 server of its own.
type Resource struct {
	// Source starts as the s3 backend behind Proxy.
	Source Map
	// Env is the environment of the container.
	Env map[string]string
	// Plant adds a secret under every key that can hold one. It starts on; a
	// script turns it off for the steps that should succeed, so that the plain path is tested too.
	Plant bool
	S3    *testenv.S3
	Proxy *Proxy

	t       testenv.T
	bin     string
	runLog  string
	outside *Proxy
}

// New returns a resource in whose image only the given engine is installed, on PATH.
func New(t testenv.T, engine testenv.Engine) *Resource {
	t.Helper()
	bin, err := Binaries()
	if err != nil {
		t.Fatalf("building the binaries: %v", err)
	}
	r := &Resource{Plant: true, t: t, bin: bin, Env: testenv.Offline(t), S3: testenv.StartS3(t), runLog: filepath.Join(t.TempDir(), "runs")}
	r.Proxy = StartProxy(t, r.S3.Handler)
	r.Source = Map{"backend_type": "s3", "backend_config": testenv.S3BackendConfig(r.Proxy.URL, engine)}
	r.Env["NO_COLOR"] = "1"
	r.Env["GOGC"] = "400" // thousands of short engine runs are a quarter faster for it
	// Should a test ever want a download by mistake, it finds a server that has none.
	r.Source["engine_mirror"] = r.S3.URL
	// Anything that would leave this machine comes here instead, and fails the test.
	r.outside = StartProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	r.Env["HTTP_PROXY"], r.Env["HTTPS_PROXY"], r.Env["NO_PROXY"] = r.outside.URL, r.outside.URL, "127.0.0.1,localhost"
	r.Use(engine)
	return r
}

// Use replaces the engines on PATH. Each one notes its runs for Runs.
func (r *Resource) Use(engines ...testenv.Engine) {
	r.t.Helper()
	dir := r.t.TempDir()
	for _, engine := range engines {
		path := engine.Path(r.t)
		script := fmt.Sprintf("#!/bin/sh\necho \"$*\" >> '%s'\nexec '%s' \"$@\"\n", r.runLog, path)
		// By another process: one of ours that forks while the file is open makes it "text file busy".
		write := exec.Command("/bin/sh", "-c", `cat > "$0" && chmod +x "$0"`, filepath.Join(dir, filepath.Base(path)))
		write.Stdin = strings.NewReader(script)
		r.must(write.Run())
	}
	r.Env["PATH"] = dir + ":/usr/bin:/bin"
}

// Runs returns the command lines of the engine since it was last asked.
func (r *Resource) Runs() []string {
	log, _ := os.ReadFile(r.runLog) // there is none before the first run
	_ = os.Remove(r.runLog)
	return strings.FieldsFunc(string(log), func(c rune) bool { return c == '\n' })
}

func (r *Resource) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// Check runs check. A zero version stands for none.
func (r *Resource) Check(version resource.Version) *Result {
	r.t.Helper()
	return r.StartCheck(version).Wait()
}

// StartCheck is Check without waiting.
func (r *Resource) StartCheck(version resource.Version) *Run {
	r.t.Helper()
	return r.Start("check", r.request(nil, version), "")
}

// Get runs in, which fills dir.
func (r *Resource) Get(version resource.Version, params Map, dir string) *Result {
	r.t.Helper()
	r.must(os.MkdirAll(dir, 0o755))
	return r.Start("in", r.request(params, version), dir).Wait()
}

// Put runs out on a fresh copy of the inputs.
func (r *Resource) Put(inputs string, params Map) *Result {
	r.t.Helper()
	return r.StartPut(inputs, params).Wait()
}

// StartPut is Put without waiting.
func (r *Resource) StartPut(inputs string, params Map) *Run {
	r.t.Helper()
	build := r.t.TempDir()
	entries, err := os.ReadDir(inputs)
	r.must(err)
	copyAll := []string{"-a"}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			copyAll = append(copyAll, filepath.Join(inputs, entry.Name()))
		}
	}
	if len(copyAll) > 1 {
		r.must(exec.Command("cp", append(copyAll, build)...).Run())
	}
	run := r.Start("out", r.request(params, resource.Version{}), build)
	run.inputs = inputs
	return run
}

func (r *Resource) request(params Map, version resource.Version) []byte {
	request := Map{"source": r.Source, "params": params}
	if r.Plant {
		request["source"] = planted(r.Source, params)
	}
	if version != (resource.Version{}) {
		request["version"] = version
	}
	text, err := json.Marshal(request)
	r.must(err)
	return text
}

// Start starts a program with any bytes on its stdin, and a temporary directory of its own unless Env has one.
func (r *Resource) Start(program string, stdin []byte, dir string) *Run {
	r.t.Helper()
	env := maps.Clone(r.Env)
	if env["TMPDIR"] == "" {
		tmp, err := os.MkdirTemp("", "step") // short, for sockets
		r.must(err)
		r.t.Cleanup(func() { _ = os.RemoveAll(tmp) })
		env["TMPDIR"] = tmp
	}
	run := &Run{t: r.t, outside: r.outside, program: program, Result: Result{Dir: dir, TempDir: env["TMPDIR"]}, Cmd: exec.Command(filepath.Join(r.bin, program))}
	if dir != "" {
		run.Cmd.Args = append(run.Cmd.Args, dir)
	}
	run.Cmd.Dir, run.Cmd.Env = env["TMPDIR"], testenv.Environ(env)
	logOut, logIn, err := os.Pipe()
	r.must(err)
	defer logIn.Close()
	run.stderr = startLogReader(logOut)
	run.Cmd.Stdin, run.Cmd.Stdout, run.Cmd.Stderr = bytes.NewReader(stdin), &run.stdout, logIn
	run.started = time.Now()
	r.must(run.Cmd.Start())
	r.t.Cleanup(func() {
		_ = run.Cmd.Process.Kill()
		run.stderr.readToEnd()
	})
	return run
}
