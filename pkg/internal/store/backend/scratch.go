package backend

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/toolchain"
)

// scratch is an engine in a directory where only the backend is configured.
type scratch struct {
	*engine.Engine
	// cache, if set, is a copy of init's result that a later check will reuse.
	cache string
	// parent is the directory that it was made in.
	parent string
}

// writer returns the scratch directory of the step's first engine. A hosted backend's only workspace is created on the way.
func (b *Backend) writer(ctx context.Context) (*scratch, error) {
	setup, err := b.firstEngine(ctx)
	if err != nil {
		return nil, err
	}
	return b.scratchFor(ctx, setup, b.fixedName())
}

// lister is writer for a caller that asks what exists, and so must not have a cloud block create it.
func (b *Backend) lister(ctx context.Context) (*scratch, error) {
	setup, err := b.firstEngine(ctx)
	if err != nil {
		return nil, err
	}
	return b.scratchFor(ctx, setup, "")
}

// scratchFor returns the scratch directory of an engine, and keeps it for the next call.
// firstWorkspace, if set, is created where the backend cannot be initialised without one.
func (b *Backend) scratchFor(ctx context.Context, setup engine.Setup, firstWorkspace string) (*scratch, error) {
	if b.scratch != nil && b.scratch.Release.Path == setup.Release.Path && b.scratch.parent == b.Disk.workDir() {
		return b.scratch, nil
	}
	s, err := b.newScratch(setup)
	if err != nil {
		return nil, err
	}
	earlierInit := b.moduleInit
	if b.KeepInit && !b.traits().local && !b.Hosted() {
		s.cache = b.cacheFile(setup.Release)
		earlierInit = s.cache
	}
	initFile := engine.BackendFile(s.DataDir())
	if earlierInit == "" || copyFile(earlierInit, initFile) != nil {
		if err := b.init(ctx, s.Engine, firstWorkspace); err != nil {
			return nil, err
		}
		if s.cache != "" {
			keepOnly(initFile, s.cache)
		}
	}
	b.scratch = s
	return s, nil
}

// newScratch returns a scratch directory with a data directory of its own, which init has yet to fill.
func (b *Backend) newScratch(setup engine.Setup) (*scratch, error) {
	setup.Env = setup.Env.Without("TF_DATA_DIR")
	if b.Disk.spareDir != "" { // before Terraform 1.1, every command writes a temporary file
		setup.Env = setup.Env.Set("TMPDIR", b.Disk.spareDir)
	}
	e, err := b.engineInScratch(setup)
	return &scratch{Engine: e, parent: b.Disk.workDir()}, err
}

func (b *Backend) engineInScratch(setup engine.Setup) (*engine.Engine, error) {
	dir, err := b.mirrorModule()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "backend.tf"), []byte(b.block()), 0o600); err != nil {
		return nil, err
	}
	if b.Encryption != nil {
		if err := writeEncryption(dir, b.Encryption, setup.EarlyVarFiles); err != nil {
			return nil, err
		}
	}
	return engine.New(setup, dir)
}

func writeEncryption(dir string, settings []byte, varFiles []string) error {
	for i, file := range varFiles {
		if err := os.Symlink(file, filepath.Join(dir, module.AutoLoadedName(i, file))); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "encryption.tf"), settings, 0o600)
}

func (b *Backend) init(ctx context.Context, e *engine.Engine, firstWorkspace string) error {
	file, err := b.writeSettings(b.Disk.workDir())
	if err != nil {
		return err
	}
	if b.traits().cloudBlock && !b.HasWorkspaces() {
		if err := e.Preselect(b.fixedName()); err != nil {
			return err
		}
		if firstWorkspace == "" {
			return b.record(e.InitCloudIfExists(ctx, b.fixedName()))
		}
	}
	err = b.record(e.InitBackend(ctx, file, ""))
	// Hosted backends have no default workspace, and init insists that one of the others is picked.
	if diagnose.KindOf(err) == diagnose.NoneSelected {
		return b.record(e.InitBackend(ctx, file, "1\n"))
	}
	// A cloud block cannot be initialised until a workspace has its tags, but offers to create the first.
	if diagnose.NoWorkspaceYet(err) && firstWorkspace != "" {
		return b.record(e.InitBackend(ctx, file, firstWorkspace+"\n"))
	}
	return err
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
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Geteuid() {
		return ""
	}
	binary, err := os.Stat(release.Path)
	if err != nil {
		return ""
	}
	settings, _ := json.Marshal(b.Settings) // it was decoded from JSON
	identity := slices.Concat([]string{b.Type, string(settings), release.Path, binary.ModTime().String()}, b.Env.BackendFlags().Words())
	return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(identity, "\x00")))))
}

// keepOnly makes init's result the one cached file. The others hold credentials that have since been rotated.
func keepOnly(initFile, cache string) {
	earlier, _ := filepath.Glob(filepath.Join(filepath.Dir(cache), "*"))
	for _, file := range earlier {
		_ = os.Remove(file) // another check may have been first
	}
	_ = copyFile(initFile, cache) // without it, the next check runs init again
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
	partial, err := files.WriteTemp(filepath.Dir(to), "partial-*", content)
	if err != nil {
		return err
	}
	return os.Rename(partial, to)
}
