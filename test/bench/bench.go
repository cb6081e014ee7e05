package main

import (
	"bytes"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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
	backend  backend
	sent     atomic.Int64
	launcher string
	// counting is a PATH whose engine notes each of its runs in runLog.
	counting, runLog string
	revision         int
	// lock, if set, is the module's lock file.
	lock string
}

func (b *bench) Helper()             {}
func (b *bench) Cleanup(undo func()) { b.undo = append(b.undo, undo) }

func (b *bench) Fatalf(format string, args ...any) {
	b.close()
	log.Fatalf(b.name+": "+format, args...)
}

func (b *bench) TempDir() string { return harness.ShortTempDir(b) }

func (b *bench) close() {
	for _, undo := range slices.Backward(b.undo) {
		undo()
	}
}

func newBench(c benchCase) *bench {
	b := &bench{benchCase: c}
	b.env = testenv.Offline(b)
	delete(b.env, "GOGC") // the engines run as they do for users
	if c.azure {
		b.backend = b.startAzure()
	} else {
		b.backend = b.startS3()
	}
	for i := range c.workspaces {
		b.backend.Store(fmt.Sprintf("other-%d", i), []byte("{}"))
	}
	b.useMirror(testenv.Tool(b, "providers"))

	engine := testenv.Terraform.Path(b)
	b.env["PATH"] = filepath.Dir(engine) + ":" + b.env["PATH"]
	// The same layout as the engine's own, so that counting changes nobody's behaviour.
	b.counting, b.runLog = filepath.Join(b.TempDir(), "terraform", testenv.Terraform.Version), filepath.Join(b.TempDir(), "runs")
	harness.Must(b, os.MkdirAll(b.counting, 0o755))
	harness.WriteSpy(b, b.counting, engine, b.runLog)

	b.launcher = b.build("./test/bench/launch")
	return b
}

// useMirror makes dir the only source of providers, but for those that the peer needs.
func (b *bench) useMirror(dir string) {
	const method = "  filesystem_mirror {\n    path = %q\n  }\n"
	methods := fmt.Sprintf(method, dir)
	if peers := os.Getenv("PEER_PROVIDERS"); peers != "" {
		methods += fmt.Sprintf(method, peers)
	}
	harness.WriteFile(b, b.env["TF_CLI_CONFIG_FILE"], "provider_installation {\n"+methods+"}\n")
}

// build returns the program of a package in the checkout.
func (b *bench) build(pkg string) string {
	program := filepath.Join(b.TempDir(), filepath.Base(pkg))
	build := exec.Command("go", "build", "-o", program, pkg)
	build.Dir, build.Stderr = testenv.Root(), os.Stderr
	harness.Must(b, build.Run())
	return program
}

// cost is that of one run. Memory is in MiB.
type cost struct {
	wall, cpu, ownCPU     time.Duration
	peak, own             float64
	runs, requests, bytes int
}

// launch runs one command. Counting slows it down, so a run is either counted or timed.
func (b *bench) launch(who contender, dir string, stdin any, count bool, argv ...string) cost {
	env := maps.Clone(b.env)
	maps.Copy(env, who.variables)
	env["TMPDIR"] = who.tmp
	if count {
		_ = os.Remove(b.runLog)
		env["PATH"], env["BENCH_WATCH"] = b.counting+":"+env["PATH"], "1"
	}
	report, err := os.CreateTemp(who.tmp, "report")
	harness.Must(b, err)
	defer report.Close()
	var stderr bytes.Buffer
	cmd := exec.Command(b.launcher, argv...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = dir, testenv.Environ(env), strings.NewReader(harness.EncodeJSON(b, stdin)), &stderr, []*os.File{report}

	b.backend.proxy.Requests()
	b.sent.Store(0)
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s failed:\n%s", who.name, stderr.Bytes()[max(0, stderr.Len()-3000):])
	}
	runs, _ := os.ReadFile(b.runLog) // there is none without a run
	c := cost{runs: bytes.Count(runs, []byte("\n")), requests: len(b.backend.proxy.Requests()), bytes: int(b.sent.Load())}
	_, err = fmt.Sscan(harness.ReadFile(b, report.Name()), (*int64)(&c.wall), (*int64)(&c.cpu), &c.peak, &c.own, (*int64)(&c.ownCPU))
	harness.Must(b, err)
	c.peak, c.own = c.peak/1024, c.own/1024
	return c
}
