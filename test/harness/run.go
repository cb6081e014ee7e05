package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"terraform-resource/internal/testenv"
)

var build = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(testenv.Root(), ".tools", "test-bin")
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+"/", "./cmd/...")
	cmd.Dir, cmd.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the binaries: %w\n%s", err, output)
	}
	return dir, nil
})

// Binaries returns the directory of check, in and out. It builds them once, unless TF_RESOURCE_TEST_BIN names one.
func Binaries(t testenv.T) string {
	t.Helper()
	if given := os.Getenv("TF_RESOURCE_TEST_BIN"); given != "" {
		return given
	}
	dir, err := build()
	Must(t, err)
	return dir
}

// Run is a program that has been started.
type Run struct {
	Cmd          *exec.Cmd
	Dir, TempDir string

	resource        *Resource
	program, inputs string
	stdout          bytes.Buffer
	stderr          *logReader
	started         time.Time
}

// Start starts a program with any bytes on its stdin, and a temporary directory of its own unless Env has one.
func (r *Resource) Start(program string, stdin []byte, dir string) *Run {
	r.T.Helper()
	env := maps.Clone(r.Env)
	if env["TMPDIR"] == "" {
		env["TMPDIR"] = ShortTempDir(r.T)
	}
	run := &Run{resource: r, program: program, inputs: r.Inputs, Dir: dir, TempDir: env["TMPDIR"]}
	run.Cmd = exec.Command(filepath.Join(Binaries(r.T), program))
	if dir != "" {
		run.Cmd.Args = append(run.Cmd.Args, dir)
	}
	run.Cmd.Dir, run.Cmd.Env = env["TMPDIR"], testenv.Environ(env)
	logOut, logIn, err := os.Pipe()
	Must(r.T, err)
	defer logIn.Close()
	run.stderr = startLogReader(logOut)
	run.Cmd.Stdin, run.Cmd.Stdout, run.Cmd.Stderr = bytes.NewReader(stdin), &run.stdout, logIn
	run.started = time.Now()
	Must(r.T, run.Cmd.Start())
	r.T.Cleanup(func() {
		_ = run.Cmd.Process.Kill()
		run.stderr.readToEnd()
	})
	return run
}

// WaitFor waits until the log matches pattern.
func (r *Run) WaitFor(pattern string) {
	r.resource.T.Helper()
	wanted := regexp.MustCompile(pattern)
	if !eventually(func() bool { return wanted.MatchString(r.LogSoFar()) }) {
		r.resource.T.Fatalf("the log never matched %q:\n%s", pattern, r.LogSoFar())
	}
}

// Wait returns the result, and fails the test if the run broke a rule.
func (r *Run) Wait() *Result {
	t := r.resource.T
	t.Helper()
	result := &Result{t: t, Dir: r.Dir, TempDir: r.TempDir}
	result.OK = r.Cmd.Wait() == nil
	result.Took = time.Since(r.started)
	result.Stdout, result.Log = r.stdout.String(), r.stderr.readToEnd()

	broken := []error{r.resource.Leaks(result.Log + result.Stdout)}
	// A put that the test has killed had no chance to answer or to clean up.
	if r.Cmd.ProcessState.Exited() {
		broken = append(broken, r.readAnswer(result))
		switch r.program {
		case "out":
			broken = append(broken, secretsLeft(result, r.inputs))
		case "in":
			broken = append(broken, secretsPublished(result))
		}
	}
	if err := errors.Join(broken...); err != nil {
		t.Fatalf("%s: %v\nstdout: %s\nlog:\n%s", r.program, err, result.Stdout, result.Log)
	}
	return result
}

// readAnswer decodes stdout into the result, and returns an error if the program broke the protocol.
func (r *Run) readAnswer(result *Result) error {
	if !result.OK {
		switch lines := strings.Count(result.Verdict(), "\n"); {
		case result.Stdout != "":
			return errors.New("it failed, yet wrote to stdout")
		case r.Cmd.ProcessState.ExitCode() != 1:
			return fmt.Errorf("it ended with %v", r.Cmd.ProcessState)
		case r.stderr.stopped.Load(): // nobody read the log, so the verdict had nowhere to go
		case lines == 0 || lines > 20:
			return fmt.Errorf("its verdict has %d lines", lines)
		}
		return nil
	}
	var answer any = &result.Response
	if r.program == "check" {
		answer = &result.Versions
	}
	err := json.Unmarshal([]byte(result.Stdout), answer)
	if err != nil || strings.Contains(result.Stdout, `"metadata":null`) || strings.HasPrefix(result.Stdout, "null") {
		return fmt.Errorf("stdout is not one JSON value of the right shape: %w", err)
	}
	return nil
}
