package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
)

// canary is part of every secret in these tests, and of nothing else.
var canary = regexp.MustCompile(`(?i)canary`)

// Run is a program that has been started.
type Run struct {
	Result
	Cmd *exec.Cmd

	t               testenv.T
	program, inputs string
	stdout          buffer
	stderr          *logReader
	started         time.Time
	outside         *Proxy
}

// Result is how a program ended.
type Result struct {
	resource.Response
	// Versions is the answer of check.
	Versions     []resource.Version
	OK           bool
	Stdout, Log  string
	Dir, TempDir string
	Took         time.Duration
}

type buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// WaitFor waits until the log matches pattern.
func (r *Run) WaitFor(pattern string) {
	r.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); !wanted.MatchString(r.LogSoFar()); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("the log never matched %q:\n%s", pattern, r.LogSoFar())
		}
	}
}

// Wait returns the result, and fails the test if the run broke a rule.
func (r *Run) Wait() *Result {
	r.t.Helper()
	r.OK = r.Cmd.Wait() == nil
	r.Took = time.Since(r.started)
	r.Stdout, r.Log = r.stdout.String(), r.stderr.readToEnd()
	if err := r.verify(); err != nil {
		r.t.Fatalf("%s: %v\nstdout: %s\nlog:\n%s", r.program, err, r.Stdout, r.Log)
	}
	return &r.Result
}

// Verdict returns the end of the log, from the last "Error: " on.
func (r *Result) Verdict() string {
	all := regexp.MustCompile(`(?m)^(\x1b\[31m)?Error: `).FindAllStringIndex(r.Log, -1)
	if len(all) == 0 {
		return ""
	}
	return r.Log[all[len(all)-1][0]:]
}

func (r *Run) verify() error {
	if at := canary.FindStringIndex(r.Log + r.Stdout); at != nil {
		return fmt.Errorf("a secret has leaked at byte %d", at[0])
	}
	if leaksKey(r.Log + r.Stdout) {
		return fmt.Errorf("the private key has leaked")
	}
	if requests := r.outside.Requests(); len(requests) > 0 {
		return fmt.Errorf("it tried to leave this machine: %v", requests)
	}
	if !r.OK {
		switch lines := strings.Count(r.Verdict(), "\n"); {
		case r.Cmd.ProcessState.ExitCode() < 0: // the test killed it
		case r.Stdout != "":
			return fmt.Errorf("it failed, yet wrote to stdout")
		case r.Cmd.ProcessState.ExitCode() != 1:
			return fmt.Errorf("it ended with %v", r.Cmd.ProcessState)
		case r.stderr.stopped.Load(): // the verdict had nowhere to go
		case lines == 0 || lines > 20:
			return fmt.Errorf("its verdict has %d lines", lines)
		}
		return nil
	}

	var err error
	if r.program == "check" {
		err = json.Unmarshal([]byte(r.Stdout), &r.Versions)
	} else {
		err = json.Unmarshal([]byte(r.Stdout), &r.Response)
	}
	if err != nil || strings.Contains(r.Stdout, `"metadata":null`) || strings.HasPrefix(r.Stdout, "null") {
		return fmt.Errorf("stdout is not one JSON value of the right shape: %w", err)
	}
	if r.program != "out" {
		return nil
	}
	for _, dir := range []string{r.Dir, r.TempDir} {
		if err := r.noSecretIn(dir); err != nil {
			return err
		}
	}
	return nil
}

// noSecretIn looks for a credential in the files that a put has left, other than those it was given.
func (r *Run) noSecretIn(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.Contains(path, "terraform-resource-check-") {
			return err
		}
		if _, err := os.Lstat(filepath.Join(r.inputs, strings.TrimPrefix(path, r.Dir))); err == nil && dir == r.Dir {
			return nil
		}
		if info, err := entry.Info(); err != nil || info.Mode()&0o100 != 0 && info.Size() > 1<<20 { // a provider or an engine
			return err
		}
		content, err := os.ReadFile(path)
		if err == nil && (bytes.Contains(bytes.ToLower(content), []byte("canary")) || leaksKey(string(content))) {
			return fmt.Errorf("a secret remains in %s", path)
		}
		return err
	})
}
