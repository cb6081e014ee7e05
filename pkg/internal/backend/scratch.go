package backend

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/toolchain"
)

// scratch is an engine in a directory where only the backend is configured.
type scratch struct {
	*engine.Engine
	// cache, if set, is a copy of init's result that a later check will reuse.
	cache string
	// parent is the workDir that it was made in.
	parent string
}

func (s *Surroundings) firstEngine(ctx context.Context) (toolchain.Engine, error) {
	for release, err := range s.Engines(ctx) {
		return release, err
	}
	return toolchain.Engine{}, errors.New("no engine is available")
}

// writer returns the scratch directory of the step's first engine.
func (b *Backend) writer(ctx context.Context) (*scratch, error) {
	release, err := b.firstEngine(ctx)
	if err == nil {
		err = b.use(ctx, release)
	}
	return b.scratch, err
}

// use makes b.scratch the scratch directory of an engine.
func (b *Backend) use(ctx context.Context, release toolchain.Engine) (err error) {
	if b.scratch == nil || b.scratch.Release.Path != release.Path || b.scratch.parent != b.workDir() {
		b.scratch, err = b.newScratch(ctx, release, b.initialised)
	}
	return err
}

// newScratch configures the backend for an engine, from the file of an earlier init if there is one.
func (b *Backend) newScratch(ctx context.Context, release toolchain.Engine, initialised string) (*scratch, error) {
	dir, err := b.shadow()
	if err != nil {
		return nil, err
	}
	if err := b.writeConfiguration(dir); err != nil {
		return nil, err
	}
	setup := b.Setup
	setup.Env = maps.Clone(b.Env)
	delete(setup.Env, "TF_DATA_DIR")
	if b.spareDir != "" { // before Terraform 1.1, every command writes a temporary file
		setup.Env["TMPDIR"] = b.spareDir
	}
	e, err := engine.New(release, dir, setup)
	if err != nil {
		return nil, err
	}
	s := &scratch{Engine: e, parent: b.workDir()}
	if b.KeepInit && b.Type != "local" && !b.Hosted() {
		s.cache = b.cacheFile(release)
		initialised = s.cache
	}
	if initialised != "" && copyFile(initialised, e.BackendState()) == nil {
		return s, nil
	}

	if err := b.init(ctx, e); err != nil {
		return nil, err
	}
	if s.cache != "" {
		_ = copyFile(e.BackendState(), s.cache) // without it, the next check runs init again
	}
	return s, nil
}

func (b *Backend) init(ctx context.Context, e *engine.Engine) error {
	file, err := b.writeSettings(b.workDir())
	if err != nil {
		return err
	}
	if b.Type == "cloud" && !b.HasWorkspaces() {
		if err := e.Point(b.fixedName()); err != nil {
			return err
		}
	}
	err = e.InitBackend(ctx, file, "")
	// Hosted backends have no default workspace, and init insists that one of the others is picked.
	if diagnose.KindOf(err) == diagnose.NoneSelected {
		return e.InitBackend(ctx, file, "1\n")
	}
	// A cloud block cannot be initialised until a workspace has its tags, but offers to create the first.
	if diagnose.NoWorkspaceYet(err) && b.founding != "" {
		return e.InitBackend(ctx, file, b.founding+"\n")
	}
	return err
}

func (b *Backend) writeConfiguration(dir string) error {
	files := map[string][]byte{"backend.tf": []byte(b.block())}
	if b.Encryption != nil {
		files["encryption.tf"] = b.Encryption
		for i, file := range b.EarlyVarFiles {
			name := fmt.Sprintf("%03d.auto.tfvars", i)
			if strings.HasSuffix(file, ".json") {
				name += ".json"
			}
			// "~" sorts after the module's own auto-loaded files, and so wins as -var-file would.
			if err := os.Symlink(file, filepath.Join(dir, "~"+name)); err != nil {
				return err
			}
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

var (
	// engineReads matches what an engine picks up from its working directory by itself.
	engineReads = lazy.Regexp(`\.(tf|tofu)(\.json)?$|^\.terraform(\.lock\.hcl)?$|\.tfstate|\.(tf|tofu)(test|query)\.|^tests$|^crash\.log$`)
	autoLoaded  = lazy.Regexp(`(^terraform|\.auto)\.tfvars(\.json)?$`)
)

// shadow makes an empty directory from which relative paths lead where they do
// from the module: credentials files, CA bundles, key files. Everything on the
// way down from the build directory is linked, except the configuration itself.
func (b *Backend) shadow() (string, error) {
	dir, err := os.MkdirTemp(b.workDir(), "scratch-")
	if err != nil || b.ModuleDir == "" {
		return dir, err
	}
	// `..` leads to the parent of the real directory, not of a link to it.
	original, err := filepath.EvalSymlinks(b.ModuleDir)
	if err != nil {
		return "", err
	}
	var steps []string
	build, _ := filepath.EvalSymlinks(b.BuildDir) // without it, the module alone is linked
	if rel, err := filepath.Rel(build, original); err == nil && filepath.IsLocal(rel) && rel != "." {
		original, steps = build, strings.Split(rel, string(filepath.Separator))
	}
	for {
		entries, err := os.ReadDir(original)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			name := entry.Name()
			hidden := engineReads().MatchString(name) || b.Encryption == nil && autoLoaded().MatchString(name) && !b.inBackendFlags(name)
			if len(steps) > 0 && name == steps[0] || len(steps) == 0 && hidden {
				continue
			}
			if err := os.Symlink(filepath.Join(original, name), filepath.Join(dir, name)); err != nil {
				return "", err
			}
		}
		if len(steps) == 0 {
			return dir, nil
		}
		original, dir, steps = filepath.Join(original, steps[0]), filepath.Join(dir, steps[0]), steps[1:]
		if err := os.Mkdir(dir, 0o700); err != nil {
			return "", err
		}
	}
}

func (b *Backend) inBackendFlags(name string) bool {
	return slices.ContainsFunc(engine.BackendFlags(b.Env), func(flag string) bool { return strings.HasSuffix(flag, name) })
}

// cacheFile names the place for init's result under these exact settings, or
// is empty if there is no place that only we can read.
func (b *Backend) cacheFile(release toolchain.Engine) string {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("terraform-resource-check-%d", os.Geteuid()))
	_ = os.Mkdir(dir, 0o700) // it may exist; what counts is whose it is
	info, err := os.Lstat(dir)
	if err != nil || info.Mode() != os.ModeDir|0o700 {
		return ""
	}
	binary, err := os.Stat(release.Path)
	if owner, ok := info.Sys().(*syscall.Stat_t); err != nil || !ok || int(owner.Uid) != os.Geteuid() {
		return ""
	}
	settings, _ := json.Marshal(b.Settings) // it was decoded from JSON
	identity := slices.Concat([]string{b.Type, string(settings), release.Path, binary.ModTime().String()}, engine.BackendFlags(b.Env))
	return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(identity, "\x00")))))
}

// copyFile copies a small private file, atomically.
func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d", to, os.Getpid())
	if err := os.WriteFile(partial, content, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, to)
}
