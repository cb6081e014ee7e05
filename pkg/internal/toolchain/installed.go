package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
)

// onPath returns the default engine of a kind, with a version only if its path tells.
func (t *Toolchain) onPath(kind Kind) (Engine, bool) {
	// Images that moved to OpenTofu often keep `terraform` as a link to it.
	for _, name := range slices.Compact([]string{kind.Binary(), Terraform.Binary()}) {
		for _, dir := range filepath.SplitList(t.Env.Get("PATH")) {
			path := filepath.Join(dir, name)
			// A relative entry would run a program out of the user's inputs.
			if !filepath.IsAbs(dir) || !fspath.IsExecutable(path) {
				continue
			}
			target, err := filepath.EvalSymlinks(path)
			isTofu := name == OpenTofu.Binary() || filepath.Base(target) == OpenTofu.Binary()
			if err == nil && isTofu == (kind == OpenTofu) {
				return Engine{Kind: kind, Version: versionAt(kind, target), Path: path, Reason: "first on PATH"}, true
			}
		}
	}
	return Engine{}, false
}

// versionAt reads a path that ends in <kind>/<version>/<program>, and is nil for any other.
func versionAt(kind Kind, path string) *version.Version {
	dir := filepath.Dir(path)
	v, err := version.NewVersion(filepath.Base(dir))
	if err != nil || v.String() != filepath.Base(dir) || filepath.Base(filepath.Dir(dir)) != string(kind) {
		return nil
	}
	return v
}

// identify fills in a version that the path did not tell.
func (t *Toolchain) identify(ctx context.Context, e Engine) (Engine, error) {
	if e.Version != nil {
		return e, nil
	}
	v, err := t.Probe(ctx, e.Path)
	if ctx.Err() != nil {
		return Engine{}, ctx.Err()
	}
	if err != nil {
		return Engine{}, &diagnose.Problem{
			Summary: e.Path + " does not report its version",
			Details: []string{err.Error()},
			Advice:  "Repair the image, or set `engine_version` to use another engine.",
			Err:     err,
		}
	}
	e.Version = v
	return e, nil
}

// installed returns the engines of a kind in the engines directories, newest first.
func (t *Toolchain) installed(kind Kind) []Engine {
	var engines []Engine
	for _, dir := range t.directories() {
		if !dir.trusted() {
			continue
		}
		entries, _ := os.ReadDir(filepath.Join(dir.path, string(kind))) // most do not exist
		for _, entry := range entries {
			path := filepath.Join(dir.path, string(kind), entry.Name(), kind.Binary())
			if v := versionAt(kind, path); v != nil && fspath.IsExecutable(path) {
				engines = append(engines, Engine{Kind: kind, Version: v, Path: path, Reason: "installed"})
			}
		}
	}
	return newestFirst(engines)
}

// newestFirst sorts engines, and keeps the first of any that share a version.
func newestFirst(engines []Engine) []Engine {
	slices.SortStableFunc(engines, func(a, b Engine) int { return b.Version.Compare(a.Version) })
	return slices.CompactFunc(engines, func(a, b Engine) bool { return a.Version.Equal(b.Version) })
}

func (t *Toolchain) has(kind Kind) bool {
	_, found := t.onPath(kind)
	return found || len(t.installed(kind)) > 0
}

// directory is a place for engines.
type directory struct {
	path string
	// shared is set under the temporary directory, where another user could
	// have made it first and put a program of their own there.
	shared bool
}

// directories returns the engines directory, then its stand-ins for a user who
// cannot write there.
func (t *Toolchain) directories() []directory {
	engines := cmp.Or(t.Env.Get(EnginesDirVar), "/opt/engines")
	// Engines run in other working directories than ours.
	if absolute, err := filepath.Abs(engines); err == nil {
		engines = absolute
	}
	dirs := []directory{{path: engines}}
	if cache := cmp.Or(t.Env.Get("XDG_CACHE_HOME"), filepath.Join(t.Env.Get("HOME"), ".cache")); filepath.IsAbs(cache) {
		dirs = append(dirs, directory{path: filepath.Join(cache, "terraform-resource", "engines")})
	}
	if temp := cmp.Or(t.Env.Get("TMPDIR"), "/tmp"); filepath.IsAbs(temp) {
		dirs = append(dirs, directory{path: filepath.Join(temp, fmt.Sprintf("terraform-resource-engines-%d", os.Geteuid())), shared: true})
	}
	return dirs
}

func (d directory) trusted() bool {
	if !d.shared {
		return true
	}
	info, err := os.Lstat(d.path)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.IsDir() && info.Mode().Perm() == 0o700 && int(stat.Uid) == os.Geteuid()
}

// prepare makes the directory for a kind, and proves that it can be written.
func (d directory) prepare(kind Kind) error {
	if d.shared {
		if err := os.MkdirAll(d.path, 0o700); err != nil {
			return err
		}
		if !d.trusted() {
			return fmt.Errorf("%s is not private to this user", d.path)
		}
	}
	path := filepath.Join(d.path, string(kind))
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	trial, err := os.MkdirTemp(path, ".trial")
	if err != nil {
		return err
	}
	return os.Remove(trial)
}

// Installed returns an engine of a kind that is there without a download or a run.
func (t *Toolchain) Installed(kind Kind) (Engine, bool) {
	if all := t.installed(kind); len(all) > 0 {
		return all[0], true
	}
	return t.onPath(kind)
}
