package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
)

// fromVendor runs the command against the release server.
func fromVendor(t *testing.T, server *testenv.Releases, dir string, names ...string) (string, error) {
	t.Helper()
	var log bytes.Buffer
	err := run(t.Context(), append([]string{"-dir", dir, "-from", "vendor", "-mirror", server.URL, "-key", server.KeyFile}, names...), &log)
	return log.String(), err
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestVendorReleasesMakeAWorkingEngineAndMirror(t *testing.T) {
	server, dir := testenv.StartReleases(t), t.TempDir()
	null := provider("providers", "null", "3.2.4")
	server.Add(testenv.Release{Product: null.product, Version: null.version, Program: testenv.Tool(t, null.paths[0]), Name: null.binary() + "_x5"})
	names := []string{"opentofu@1.11.5", "terraform@1.5.7", "null@3.2.4"}
	if log, err := fromVendor(t, server, dir, names...); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}

	env := testenv.Offline(t)
	for _, engine := range []string{"opentofu/1.11.5/tofu", "terraform/1.5.7/terraform"} {
		cmd := exec.Command(filepath.Join(dir, "engines", engine), "init", "-plugin-dir", filepath.Join(dir, "providers"))
		cmd.Dir, cmd.Env = t.TempDir(), testenv.Environ(env)
		write(t, filepath.Join(cmd.Dir, "main.tf"), `resource "null_resource" "a" {}`)
		if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("3.2.4")) {
			t.Errorf("%s: %v\n%s", engine, err, out)
		}
	}
	first, _ := os.Stat(filepath.Join(dir, null.paths[0]))
	second, _ := os.Stat(filepath.Join(dir, null.paths[1]))
	if !os.SameFile(first, second) {
		t.Error("the two registry hosts do not share one file")
	}

	before := server.Requests()
	if log, err := fromVendor(t, server, dir, names...); err != nil || log != "" || server.Requests() != before {
		t.Errorf("a second run did something: %v\n%s", err, log)
	}
}

func TestFailuresAreAllReportedAndLeaveNothing(t *testing.T) {
	server, dir := testenv.StartReleases(t), t.TempDir()
	server.Add(testenv.Release{Product: "consul", Version: "1.7.3", Program: write(t, filepath.Join(t.TempDir(), "p"), "consul"), Name: "consul"})
	server.SetMode(testenv.ReleasesTampered)
	_, err := fromVendor(t, server, dir, "consul", "time")
	for _, want := range []string{"consul@1.7.3: verification failed", "time@0.13.1: ", "not found"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in: %v", want, err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || entries[0].Name() != ".lock" {
		t.Errorf("left behind: %v", entries)
	}
}

func TestAChangedPinReplacesTheProgram(t *testing.T) {
	server, dir := testenv.StartReleases(t), t.TempDir()
	server.Add(testenv.Release{Product: "consul", Version: "1.7.3", Program: write(t, filepath.Join(t.TempDir(), "p"), "new"), Name: "consul"})
	program := write(t, filepath.Join(dir, "bin", "consul"), "old")
	write(t, filepath.Join(dir, ".consul.version"), "1.6.0")
	for range 2 {
		if _, err := fromVendor(t, server, dir, "consul"); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(program); string(got) != "new" || server.Downloads() != 1 {
		t.Errorf("got %q after %d downloads", got, server.Downloads())
	}
}

func TestSystemPostgres(t *testing.T) {
	system, dir := t.TempDir(), t.TempDir()
	t.Setenv("PATH", "")
	defer func(pattern string) { systemPostgres = pattern }(systemPostgres)
	systemPostgres = filepath.Join(system, "*", "bin")
	install := func() error { return run(t.Context(), []string{"-dir", dir, "postgres"}, new(bytes.Buffer)) }

	if err := install(); err == nil || !strings.Contains(err.Error(), "apt-get install postgresql") {
		t.Fatalf("without a server: %v", err)
	}

	write(t, filepath.Join(system, "15", "bin", "initdb"), "")
	server := write(t, filepath.Join(system, "15", "bin", "postgres"), "")
	foreign := t.TempDir()
	if err := os.Symlink(foreign, filepath.Join(dir, "postgres")); err != nil {
		t.Fatal(err)
	}
	if err := install(); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.Readlink(filepath.Join(dir, "postgres", "bin", "postgres")); got != server {
		t.Errorf("linked to %q, want %q", got, server)
	}
	if entries, _ := os.ReadDir(foreign); len(entries) > 0 {
		t.Errorf("wrote through a link: %v", entries)
	}
}

func TestSelection(t *testing.T) {
	has := func(name string, args ...string) bool {
		tools, err := selectTools(args)
		if err != nil {
			t.Fatal(err)
		}
		return slices.ContainsFunc(tools, func(tool tool) bool { return tool.String() == name })
	}
	if has("aws@5.100.0") || has("aws@5.100.0", "providers") || !has("aws@5.100.0", "aws") {
		t.Error("aws must come only by name")
	}
	for _, engine := range append([]testenv.Engine{testenv.Terraform011, testenv.Terraform012}, testenv.Matrix...) {
		if name := engine.Kind + "@" + engine.Version; !has(name) || !has(name, "engines") || has(name, "lint") {
			t.Errorf("%s is not selected as an engine", name)
		}
	}
	if _, err := selectTools([]string{"engnies"}); err == nil || !strings.Contains(err.Error(), "engines") {
		t.Errorf("an unknown name: %v", err)
	}
}
