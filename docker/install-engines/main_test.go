package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/download"
	"terraform-resource/internal/testenv"
)

// releases offers small stand-ins, each of which holds its own name, from a server and from a folder.
func releases(t *testing.T) (server *testenv.Releases, folder string) {
	server, folder = testenv.StartReleases(t), t.TempDir()
	for _, name := range []string{"terraform/1.2.3/terraform", "terraform/1.4.0/terraform", "opentofu/1.7.0/tofu"} {
		path, parts := filepath.Join(folder, name), strings.Split(name, "/")
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(name), 0o600)); err != nil {
			t.Fatal(err)
		}
		server.Add(testenv.Release{Product: parts[0], Version: parts[1], Name: parts[2], Program: path})
	}
	return server, folder
}

func TestInstall(t *testing.T) {
	server, folder := releases(t)
	for _, from := range []string{"", folder} {
		root := t.TempDir()
		install := func(terraform, opentofu string) {
			args := []string{"-root", root, "-mirror", server.URL, "-from", from, "-terraform", terraform, "-opentofu", opentofu}
			if err := run(t.Context(), args, lookUp(server.Env()), io.Discard); err != nil {
				t.Fatal(err)
			}
		}
		onPath := func(program, want string) {
			target, _ := os.Readlink(filepath.Join(root, binDir, program))
			content, _ := os.ReadFile(filepath.Join(root, target))
			info, err := os.Stat(filepath.Join(root, target))
			if err != nil || string(content) != want || want != "" && (target != enginesDir+"/"+want || info.Mode() != 0o755) {
				t.Errorf("from %q: %s leads to %q, which holds %q (%v); want %q", from, program, target, content, err, want)
			}
		}
		install("1.2.3, v1.4.0", "none")
		onPath("terraform", "terraform/1.2.3/terraform")
		onPath("tofu", "")
		install("1.4.0", "1.7.0")
		onPath("terraform", "terraform/1.4.0/terraform")
		onPath("tofu", "opentofu/1.7.0/tofu")
	}
	if server.Downloads() != 3 {
		t.Errorf("%d downloads for three engines", server.Downloads())
	}
}

func TestUnverifiedEngineIsNotInstalled(t *testing.T) {
	server, _ := releases(t)
	for mode, env := range map[testenv.ReleaseMode]map[string]string{
		testenv.ReleasesTampered: server.Env(), testenv.ReleasesForged: server.Env(), testenv.ReleasesGood: nil,
	} {
		server.SetMode(mode)
		for _, engine := range []string{"-terraform=1.2.3", "-opentofu=1.7.0"} {
			root := t.TempDir()
			err := run(t.Context(), []string{"-root", root, "-mirror", server.URL, engine}, lookUp(env), io.Discard)
			if left, _ := filepath.Glob(filepath.Join(root, "*", "*", "*", "*")); !errors.Is(err, download.ErrUnverified) || len(left) > 0 {
				t.Errorf("mode %d, %s: got %v, and left %q", mode, engine, err, left)
			}
		}
	}
}

func TestBadInput(t *testing.T) {
	for arg, want := range map[string]string{
		"-terraform=1.5": "not an exact version", "-opentofu=latest": "not an exact version",
		"1.5.7": "name the versions", "-terraform=1.5.7": "no regular file terraform/1.5.7/terraform",
	} {
		err := run(t.Context(), []string{"-root", t.TempDir(), "-from", t.TempDir(), arg}, lookUp(nil), io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}

func lookUp(env map[string]string) func(string) string {
	return func(name string) string { return env[name] }
}
