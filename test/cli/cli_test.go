// Package cli tests what a person meets who starts the programs by hand.
package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"terraform-resource/test/harness"
)

var programs = []string{"check", "in", "out"}

// run fails the test unless the program ends by itself, with the given status.
func run(t *testing.T, stdin *os.File, status int, program string, args ...string) (stdout, stderr string) {
	t.Helper()
	path := filepath.Join(harness.Binaries(t), program)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out, log strings.Builder
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s %q: %v, want status %d\n%s", program, args, err, status, &log)
	}
	return out.String(), log.String()
}

// silentPipe is a stdin that a program would wait on for ever.
func silentPipe(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	harness.Must(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r
}

func TestFlags(t *testing.T) {
	for _, program := range programs {
		usage := `(?s)^Usage: ` + program + ` .*request\.json.*Concourse.*"source".*--version`
		for flag, want := range map[string]string{"--version": `^terraform-resource ` + program + ` \S+\n$`, "--help": usage, "-h": usage} {
			stdout, stderr := run(t, silentPipe(t), 0, program, flag)
			harness.Matches(t, stdout, want)
			harness.Matches(t, stderr, `^$`)
		}
	}
}

func TestWrongArguments(t *testing.T) {
	for _, c := range []struct {
		program, want string
		args          []string
	}{
		{"in", "expected one argument", nil},
		{"out", "expected one argument", []string{"one", "two"}},
		{"out", "unknown flag", []string{"--verison"}},
		{"check", "unknown flag", []string{"-v"}},
	} {
		stdout, stderr := run(t, silentPipe(t), 2, c.program, c.args...)
		harness.Matches(t, stdout, `^$`)
		harness.Matches(t, stderr, `(?s)^Usage: .*\nError: `+c.want)
	}
}
