package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/fspath"
)

// obtain returns the tool's program, somewhere under staging.
func (in installer) obtain(ctx context.Context, t tool, staging string) (string, error) {
	hasVendor := t.product != "" || t.module != ""
	if in.conda != "" && t.conda != "" {
		program, err := in.fromConda(ctx, t, filepath.Join(staging, "conda"))
		if err == nil || !in.useVendor || !hasVendor || ctx.Err() != nil {
			return program, err
		}
		in.logf("  %v\n  Trying the vendor.", err)
	}
	if !hasVendor {
		return "", fmt.Errorf("it comes only from conda-forge: install micromamba, or put the program at %s, and run this again", filepath.Join(in.dir, t.paths[0]))
	}
	program := filepath.Join(staging, t.binary())
	if t.product == "" {
		cmd := exec.CommandContext(ctx, "go", "install", t.module+"@v"+t.version)
		cmd.Env = append(os.Environ(), "GOBIN="+staging, "CGO_ENABLED=0")
		return program, quietly(cmd)
	}
	v, err := version.NewVersion(t.version)
	if err != nil {
		return "", err
	}
	return program, in.source.Fetch(ctx, t.product, v, staging, t.binary())
}

func (in installer) fromConda(ctx context.Context, t tool, prefix string) (string, error) {
	if err := in.createEnvironment(ctx, prefix, "--no-deps", t.conda+"=="+t.version); err != nil {
		return "", err
	}
	// Old provider packages use bin/ and add a protocol to the name; new ones use plugins/.
	for _, pattern := range []string{"bin/" + t.binary(), "bin/" + t.binary() + "_x*", "plugins/*/*/*/*/*/" + t.binary() + "*"} {
		if found, _ := fs.Glob(os.DirFS(prefix), pattern); len(found) > 0 {
			return filepath.EvalSymlinks(filepath.Join(prefix, found[0]))
		}
	}
	return "", fmt.Errorf("conda-forge's %s holds no %s", t.conda, t.binary())
}

func (in installer) createEnvironment(ctx context.Context, prefix string, args ...string) error {
	create := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	return quietly(exec.CommandContext(ctx, in.conda, append(create, args...)...))
}

// obtainPostgres returns a directory that holds PostgreSQL's programs.
func (in installer) obtainPostgres(ctx context.Context, t tool) (string, error) {
	// Writing through a link to another installation would damage that one.
	home := filepath.Join(in.dir, postgres)
	if _, err := os.Readlink(home); err == nil {
		if err := os.Remove(home); err != nil {
			return "", err
		}
	}
	if in.conda != "" {
		// An environment cannot be moved, so it is made where it stays, and counts
		// as installed only once the links to it exist.
		prefix := filepath.Join(home, "conda-"+t.version)
		if err := os.RemoveAll(prefix); err != nil {
			return "", err
		}
		err := in.createEnvironment(ctx, prefix, t.conda+"="+t.version)
		if err == nil || !in.useVendor || ctx.Err() != nil {
			return filepath.Join(prefix, "bin"), err
		}
		in.logf("  %v\n  Looking for the system's.", err)
	}
	dirs, _ := filepath.Glob(systemPostgres) // the pattern is valid
	slices.Reverse(dirs)
	if out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	for _, dir := range dirs {
		if fspath.IsExecutable(filepath.Join(dir, "initdb")) && fspath.IsExecutable(filepath.Join(dir, "postgres")) {
			in.logf("  using the system's, in %s", dir)
			return dir, nil
		}
	}
	return "", errors.New("no PostgreSQL server is installed: install micromamba, or PostgreSQL itself (apt-get install postgresql, brew install postgresql), and run this again")
}

// systemPostgres is where Debian keeps the server, off PATH.
var systemPostgres = "/usr/lib/postgresql/*/bin"

// quietly shows a command's output only if it fails.
func quietly(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, strings.TrimSpace(string(out)))
	}
	return nil
}
