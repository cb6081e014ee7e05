package providers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
)

// LockFile is a lock file that was given to install-providers.
type LockFile struct {
	Path    string
	text    []byte
	entries lock
}

// ReadLockFile refuses a file that is no lock file, or that could not verify one of its providers.
func ReadLockFile(path string) (LockFile, error) {
	advice := "Name files such as " + lockName + ", which `terraform providers lock` and `tofu providers lock` write."
	text, err := os.ReadFile(path)
	if err != nil {
		return LockFile{}, &diagnose.Problem{Summary: path + " cannot be read", Details: []string{err.Error()}, Advice: advice}
	}
	entries, err := parseLock(text, path)
	if err != nil {
		return LockFile{}, &diagnose.Problem{Summary: path + " is not a lock file", Details: []string{err.Error()}, Advice: advice}
	}
	if len(entries) == 0 {
		return LockFile{}, &diagnose.Problem{Summary: path + " locks no providers", Advice: advice}
	}
	for _, entry := range entries.sorted() {
		if !isFullAddress(entry.Address) {
			detail := fmt.Sprintf("%q is not a provider's full address", entry.Address)
			return LockFile{}, &diagnose.Problem{Summary: path + " is not a lock file", Details: []string{detail}, Advice: advice}
		}
		// The engines pass over a checksum of any other scheme.
		if len(withScheme(entry.Hashes, contentScheme))+len(withScheme(entry.Hashes, zipScheme)) == 0 {
			return LockFile{}, &diagnose.Problem{Summary: fmt.Sprintf("%s has no checksums to verify %s with", path, entry), Advice: advice}
		}
	}
	return LockFile{Path: path, text: text, entries: entries}, nil
}

func isFullAddress(text string) bool {
	address, err := tfaddr.ParseProviderSource(text)
	return err == nil && address.HasKnownNamespace() && address.String() == text
}

// Kinds lists the engines that can install the file's providers, the one that probably wrote it first.
func (f LockFile) Kinds() []toolchain.Kind {
	for address := range f.entries {
		if strings.HasPrefix(address, state.OpenTofuRegistry+"/") {
			return []toolchain.Kind{toolchain.OpenTofu, toolchain.Terraform}
		}
	}
	return []toolchain.Kind{toolchain.Terraform, toolchain.OpenTofu}
}

// Preinstaller fills the image's cache.
type Preinstaller struct {
	Runner Runner
	// Release is the program that Runner runs. It must know lock files.
	Release toolchain.Engine
	// Env is what CLIConfig returned. Relative paths in it start at WorkDir.
	Env              environ.Environ
	WorkDir, TempDir string
	Log              *buildlog.Log
}

// Install adds the providers of a lock file that the cache lacks. They are fetched and
// verified as in a put, by init in a scratch module that has a copy of the file.
func (p Preinstaller) Install(ctx context.Context, file LockFile) error {
	cache := imageCacheOf(p.Env, p.WorkDir)
	missing := slices.DeleteFunc(file.entries.sorted(), func(entry locked) bool {
		return cache.vouches(entry, cache.computedHash(entry))
	})
	if len(missing) == 0 {
		return nil
	}

	dir, err := os.MkdirTemp(p.TempDir, "module")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(writeScratchModule(dir, missing...), replaceLock(dir, file.text)); err != nil {
		return err
	}
	scratch := Installer{
		Engine: scratchEngine{Runner: p.Runner, dir: dir}, Release: p.Release, Lockfile: "reconcile",
		ModuleDir: dir, TempDir: p.TempDir, Env: scratchEnviron(p.Env, p.WorkDir), Log: p.Log,
	}
	for _, entry := range missing {
		p.Log.Printf("Installing %s with %s, for %s", entry, p.Release, file.Path)
	}
	if _, err := scratch.fetch(ctx); err != nil {
		return err
	}
	for _, entry := range missing {
		installed := scratch.packageDir(entry.Address, entry.Version)
		// Init links a package that it finds unpacked, and takes it on trust if it has only zh: checksums.
		if fspath.IsLink(installed) && len(withScheme(entry.Hashes, contentScheme)) == 0 {
			return &diagnose.Problem{
				Summary: fmt.Sprintf("%s has only zh: checksums, which cannot verify a package that is already unpacked", entry),
				Advice:  "Use a source of zip files, or run this in the module and commit the result:\n  " + scratch.lockCommand(source{}),
			}
		}
		if err := cache.add(entry, installed); err != nil {
			return fmt.Errorf("adding %s to %s: %w", entry, cache, err)
		}
	}
	return nil
}

// scratchEngine runs init in a module that has no backend, no variables and no child modules.
type scratchEngine struct {
	Runner
	dir string
}

func (e scratchEngine) Init(ctx context.Context, o InitOptions) error {
	return e.Run(ctx, e.dir, o.Env, "init", "-no-color", "-input=false")
}
