package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"terraform-resource/internal/download"
	"terraform-resource/internal/fspath"
)

type installer struct {
	dir string
	// conda is the conda client, or empty if conda-forge is not to be used.
	conda     string
	useVendor bool
	source    download.Source
	logf      func(format string, args ...any)
}

// installAll goes on after a failure, so that one run reports them all.
func (in installer) installAll(ctx context.Context, tools []tool) error {
	tools = slices.DeleteFunc(tools, in.present)
	if len(tools) == 0 {
		return nil
	}
	if err := os.MkdirAll(in.dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(in.dir, ".lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	var failures []error
	for _, t := range tools {
		if in.present(t) {
			continue
		}
		in.logf("Installing %s", t)
		switch err := in.install(ctx, t); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, download.ErrNoBuild):
			in.logf("  %v\n  The tests that need %s will fail.", err, t)
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", t, err))
		}
	}
	return errors.Join(failures...)
}

func (in installer) present(t tool) bool {
	return !in.outdated(t) && !slices.ContainsFunc(t.paths, func(path string) bool { return !fspath.IsExecutable(filepath.Join(in.dir, path)) })
}

// stamp records the version of a tool whose path does not, and is empty for the others.
func (in installer) stamp(t tool) string {
	if strings.Contains(t.paths[0], t.version) {
		return ""
	}
	return filepath.Join(in.dir, "."+t.name+".version")
}

// outdated is false for a program without a stamp, which somebody put there on purpose.
func (in installer) outdated(t tool) bool {
	recorded, err := os.ReadFile(in.stamp(t))
	return err == nil && string(recorded) != t.version
}

func (in installer) install(ctx context.Context, t tool) error {
	// Inside the target, so that a finished file moves into place in one rename.
	staging := filepath.Join(in.dir, ".staging")
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	programs, link, err := in.obtainAll(ctx, t, staging)
	if err != nil {
		return err
	}
	for i, path := range t.paths {
		staged, final := filepath.Join(staging, fmt.Sprint("link", i)), filepath.Join(in.dir, path)
		if err := link(programs[i], staged); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(final), 0o755); err != nil {
			return err
		}
		if err := os.Rename(staged, final); err != nil {
			return err
		}
	}
	if stamp := in.stamp(t); stamp != "" {
		return os.WriteFile(stamp, []byte(t.version), 0o644)
	}
	return nil
}

// obtainAll returns a program for each of the tool's paths, and the way to link to it.
func (in installer) obtainAll(ctx context.Context, t tool, staging string) ([]string, func(from, to string) error, error) {
	switch t.name {
	case postgres:
		// PostgreSQL finds its libraries and data from where its programs really are.
		bin, err := in.obtainPostgres(ctx, t)
		var programs []string
		for _, path := range t.paths {
			programs = append(programs, filepath.Join(bin, filepath.Base(path)))
		}
		return programs, os.Symlink, err
	case azurite:
		programs, err := in.obtainAzurite(ctx, t)
		return programs, os.Symlink, err
	}
	program, err := in.obtain(ctx, t, staging)
	return slices.Repeat([]string{program}, len(t.paths)), os.Link, err
}
