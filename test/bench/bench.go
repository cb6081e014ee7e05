package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// bench is the world of one case. It is a testenv.T.
type bench struct {
	benchCase
	undo     []func()
	env      map[string]string
	s3       *testenv.S3
	proxy    *harness.Proxy
	sent     atomic.Int64
	launcher string
	// counting is a PATH whose engine notes each of its runs in runLog.
	counting, runLog string
	revision         int
}

func (b *bench) Helper()             {}
func (b *bench) Cleanup(undo func()) { b.undo = append(b.undo, undo) }

func (b *bench) Fatalf(format string, args ...any) {
	b.close()
	log.Fatalf(b.name+": "+format, args...)
}

func (b *bench) TempDir() string {
	dir, err := os.MkdirTemp("", "bench")
	b.must(err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (b *bench) must(err error) {
	if err != nil {
		b.Fatalf("%v", err)
	}
}

func (b *bench) close() {
	for _, undo := range slices.Backward(b.undo) {
		undo()
	}
}

func newBench(c benchCase) *bench {
	b := &bench{benchCase: c}
	b.env, b.s3 = testenv.Offline(b), testenv.StartS3(b)
	b.proxy = harness.StartProxy(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(c.latency)
		b.s3.Handler.ServeHTTP(harness.CountingWriter{ResponseWriter: w, Sent: &b.sent}, r)
	}))
	for i := range c.workspaces {
		b.s3.Put(fmt.Sprintf("env:/other-%d/terraform.tfstate", i), []byte("{}"))
	}
	if mirror := os.Getenv("PEER_PROVIDERS"); mirror != "" {
		const method = "  filesystem_mirror {\n    path = %q\n  }\n"
		b.must(os.WriteFile(b.env["TF_CLI_CONFIG_FILE"], fmt.Appendf(nil, "provider_installation {\n"+method+method+"}\n", testenv.Tool(b, "providers"), mirror), 0o600))
	}

	engine := testenv.Terraform.Path(b)
	b.env["PATH"] = filepath.Dir(engine) + ":" + b.env["PATH"]
	// The same layout as the engine's own, so that counting changes nobody's behaviour.
	b.counting, b.runLog = filepath.Join(b.TempDir(), "terraform", testenv.Terraform.Version), filepath.Join(b.TempDir(), "runs")
	b.must(os.MkdirAll(b.counting, 0o755))
	b.must(os.WriteFile(filepath.Join(b.counting, "terraform"), fmt.Appendf(nil, "#!/bin/sh\necho >> '%s'\nexec '%s' \"$@\"\n", b.runLog, engine), 0o755))

	b.launcher = filepath.Join(b.TempDir(), "launch")
	build := exec.Command("go", "build", "-o", b.launcher, "./test/bench/launch")
	build.Dir, build.Stderr = testenv.Root(), os.Stderr
	b.must(build.Run())
	return b
}

// cost is that of one run. Memory is in MiB.
type cost struct {
	wall, cpu             time.Duration
	peak, own             float64
	runs, requests, bytes int
}

// launch runs one command. Counting slows it down, so a run is either counted or timed.
func (b *bench) launch(who contender, dir string, stdin any, count bool, argv ...string) cost {
	env := maps.Clone(b.env)
	env["TMPDIR"] = who.tmp
	if count {
		_ = os.Remove(b.runLog)
		env["PATH"], env["BENCH_WATCH_MEMORY"] = b.counting+":"+env["PATH"], "1"
	}
	request, err := json.Marshal(stdin)
	b.must(err)
	report, err := os.CreateTemp(who.tmp, "report")
	b.must(err)
	defer report.Close()
	var stderr bytes.Buffer
	cmd := exec.Command(b.launcher, argv...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = dir, testenv.Environ(env), bytes.NewReader(request), &stderr, []*os.File{report}

	b.proxy.Requests()
	b.sent.Store(0)
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s failed:\n%s", who.name, stderr.Bytes()[max(0, stderr.Len()-3000):])
	}
	runs, _ := os.ReadFile(b.runLog) // there is none without a run
	c := cost{runs: len(runs), requests: len(b.proxy.Requests()), bytes: int(b.sent.Load())}
	text, err := os.ReadFile(report.Name())
	b.must(err)
	_, err = fmt.Sscan(string(text), (*int64)(&c.wall), (*int64)(&c.cpu), &c.peak, &c.own)
	b.must(err)
	c.peak, c.own = c.peak/1024, c.own/1024
	return c
}
