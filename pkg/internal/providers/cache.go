package providers

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/environ"
)

const cacheVariable = "TF_PLUGIN_CACHE_DIR"

// cacheDir returns the user's plugin cache, or "".
func (i Installer) cacheDir() string {
	config, _ := i.lookup().load() // the engine reports a configuration that cannot be read
	configured := os.Expand(config.text("plugin_cache_dir"), i.Env.Get)
	return fspath.Resolve(i.ModuleDir, cmp.Or(i.Env.Get(cacheVariable), configured))
}

// suspectsCache reports whether init deserves another try without the plugin cache. The engines word a bad
// entry in many ways, so any lasting failure counts. Success does not clear the cache either: an engine with
// no checksum to compare links whatever it finds there, and one that replaces an entry does not empty it first.
func (i Installer) suspectsCache(initErr error, started time.Time) bool {
	if i.cacheDir() == "" {
		return false
	}
	if initErr != nil {
		return transient(initErr) == ""
	}
	return slices.ContainsFunc(i.cacheLinks(), func(dir string) bool {
		return !hasProgram(dir) || hasLeftovers(dir, started)
	})
}

// initWithoutCache starts again from lockText, since init may have recorded the checksum of a damaged entry.
// It names an empty cache, because unsetting the variable would leave a plugin_cache_dir setting in force.
func (i Installer) initWithoutCache(ctx context.Context, lockText []byte) (environ.Environ, error) {
	i.Log.Printf("Running init again without the plugin cache, in case that is at fault")
	if err := replaceLock(i.ModuleDir, lockText); err != nil {
		return i.Env, err
	}
	for _, link := range i.cacheLinks() {
		if err := os.Remove(link); err != nil {
			return i.Env, fmt.Errorf("bypassing the plugin cache: %w", err)
		}
	}
	empty, err := os.MkdirTemp(i.TempDir, "plugin-cache")
	if err != nil {
		return i.Env, fmt.Errorf("bypassing the plugin cache: %w", err)
	}
	env := i.Env.Set(cacheVariable, empty)
	if err := i.initAndReconcile(ctx, env); err != nil {
		return i.Env, err
	}
	i.Log.Warnf("the plugin cache %s seems to hold a stale or damaged provider, so this build goes without it. Empty the cache to use it again.", i.cacheDir())
	return env, nil
}

// cacheLinks lists the installed packages that are links into the cache.
func (i Installer) cacheLinks() []string {
	root, cacheName := i.installRoot(), filepath.Base(i.cacheDir())
	return slices.DeleteFunc(glob(root, "*/*/*/*/"+platform), func(link string) bool {
		target, err := os.Readlink(link)
		// Only the end is compared, because the cache's own path may hold links.
		return err != nil || !strings.HasSuffix(target, cacheName+strings.TrimPrefix(link, root))
	})
}

// hasLeftovers reports whether init unzipped a package over files that are no part of it. Unzipping sets
// modification times, so only the time of a file's last change of status tells whether init wrote it.
func hasLeftovers(dir string, started time.Time) bool {
	var older, newer bool
	for _, path := range glob(dir, "*") {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		if time.Unix(stat.Ctim.Unix()).After(started) {
			newer = true
		} else {
			older = true
		}
	}
	return older && newer
}

func hasProgram(dir string) bool {
	return slices.ContainsFunc(glob(dir, "terraform-provider-*"), isProgram)
}

// isProgram reports whether a file is an executable script, or an executable that was not cut short.
func isProgram(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Mode()&0o111 == 0 {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(file, 2)) // what cannot be read is no script
	if string(start) == "#!" || runtime.GOOS != "linux" {
		return true
	}
	program, err := elf.NewFile(file)
	return err == nil && !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Off+p.Filesz > uint64(info.Size()) })
}
