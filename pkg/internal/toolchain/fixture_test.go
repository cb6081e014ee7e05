package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
)

// machine is a worker with some engines, next to a release server. Engines are
// named "terraform-1.5.7". One that the tests have no binary of is a small
// script, since only its number matters.
type machine struct {
	*Toolchain
	t      *testing.T
	server *testenv.Releases
	log    bytes.Buffer
	probes int
}

func newMachine(t *testing.T, onPath, installed string) *machine {
	t.Helper()
	m := &machine{t: t, server: testenv.StartReleases(t)}
	env := testenv.Offline(t)
	env["PATH"], env["TMPDIR"], env[KeyFileVar] = t.TempDir(), t.TempDir(), m.server.Env()[KeyFileVar]
	m.Toolchain = &Toolchain{Env: environ.Of(env), Mirror: m.server.URL, Log: buildlog.New(&m.log), Probe: func(ctx context.Context, path string) (*version.Version, error) {
		m.probes++
		return m.run(ctx, path)
	}}
	for _, name := range strings.Fields(onPath) {
		// A wrapper, so that the path does not tell the version.
		kind, _, program := m.program(name)
		write(t, filepath.Join(env["PATH"], kind.Binary()), fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", program))
	}
	for _, name := range strings.Fields(installed) {
		kind, number, program := m.program(name)
		link(t, program, filepath.Join(env[EnginesDirVar], string(kind), number, kind.Binary()))
	}
	return m
}

func (m *machine) program(name string) (kind Kind, number, path string) {
	family, number, _ := strings.Cut(name, "-")
	kind = Kind(family)
	for _, real := range append([]testenv.Engine{testenv.Terraform012}, testenv.Supported...) {
		if real.String() == name {
			return kind, number, real.Path(m.t)
		}
	}
	return kind, number, write(m.t, filepath.Join(m.t.TempDir(), "engine"), fmt.Sprintf("#!/bin/sh\necho %s v%s\n", kind.Title(), number))
}

func (m *machine) offer(names string) {
	for _, name := range strings.Fields(names) {
		kind, number, program := m.program(name)
		m.server.Add(testenv.Release{Product: string(kind), Version: number, Program: program, Name: kind.Binary()})
	}
}

func (m *machine) run(ctx context.Context, path string) (*version.Version, error) {
	cmd := exec.CommandContext(ctx, path, "version")
	cmd.Env = m.Env.List()
	out, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	return version.NewVersion(strings.Fields(string(out))[1])
}

// expect checks a choice, and that the program is what the choice says.
func (m *machine) expect(e Engine, err error, want string) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
	if got := fmt.Sprintf("%s (%s)", e, e.Reason); got != want {
		m.t.Errorf("got  %s\nwant %s", got, want)
	}
	if v, err := m.run(m.t.Context(), e.Path); err != nil || !v.Equal(e.Version) {
		m.t.Errorf("%s says that it is %v: %v", e.Path, v, err)
	}
}

func expectProblem(t *testing.T, err error, wants ...string) {
	t.Helper()
	if !errors.As(err, new(*diagnose.Problem)) {
		t.Fatalf("want a problem, got %v", err)
	}
	assert.Mentions(t, err, wants...)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

func link(t *testing.T, target, path string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path)); err != nil {
		t.Fatal(err)
	}
}
