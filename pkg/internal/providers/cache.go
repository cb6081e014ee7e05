package providers

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const cacheVariable = "TF_PLUGIN_CACHE_DIR"

// platform is this machine's, as the engines spell it.
const platform = runtime.GOOS + "_" + runtime.GOARCH

func (r *run) cacheDir() string {
	configured := os.Expand(r.settings.text("plugin_cache_dir"), func(name string) string { return r.Env[name] })
	return r.place().abs(cmp.Or(r.Env[cacheVariable], configured))
}

// installRoot is where init puts providers, as HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
func (r *run) installRoot() string {
	data := r.place().abs(cmp.Or(r.Env["TF_DATA_DIR"], ".terraform"))
	if !r.atLeast(firstWithLockFile) {
		return filepath.Join(data, "plugins")
	}
	return filepath.Join(data, "providers")
}

// cacheLinks lists the installed packages that are links into the cache.
func (r *run) cacheLinks() []string {
	links := below(r.installRoot(), 5)
	return slices.DeleteFunc(links, func(link string) bool {
		relative, _ := filepath.Rel(r.installRoot(), link)
		target, err := os.Readlink(link)
		// Only the end is compared, because the cache's own path may hold links.
		return err != nil || !strings.HasSuffix(target, filepath.Join(filepath.Base(r.cache), relative))
	})
}

// below lists what lies depth levels under dir.
func below(dir string, depth int) []string {
	if depth == 0 {
		return []string{dir}
	}
	var paths []string
	entries, _ := os.ReadDir(dir) // a missing directory holds nothing
	for _, entry := range entries {
		paths = append(paths, below(filepath.Join(dir, entry.Name()), depth-1)...)
	}
	return paths
}

// changeTimes maps the files in cached packages to when they were last written.
// Modification times would not do, since unzipping sets them.
type changeTimes map[string]unix.Timespec

func (r *run) cacheTimes() changeTimes {
	times := changeTimes{}
	if r.cache == "" {
		return times
	}
	for _, path := range below(r.cache, 6) {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			times[path] = stat.Ctim
		}
	}
	return times
}

// hasLeftovers reports whether init unzipped a package over files that are no part of it.
func hasLeftovers(dir string, before, after changeTimes) bool {
	var kept, written bool
	for path, time := range after {
		if filepath.Dir(path) == dir {
			kept, written = kept || before[path] == time, written || before[path] != time
		}
	}
	return kept && written
}

// cacheIsAtFault also looks after an init that succeeded. An engine with no
// checksum to compare links whatever the cache holds, and one that replaces an
// entry does not empty it first.
func (r *run) cacheIsAtFault(initErr error, before changeTimes) bool {
	switch {
	case r.cache == "":
		return false
	case initErr == nil:
		after := r.cacheTimes()
		return slices.ContainsFunc(r.cacheLinks(), func(link string) bool {
			return !holdsProgram(link) || hasLeftovers(filepath.Join(r.cache, strings.TrimPrefix(link, r.installRoot())), before, after)
		})
	}
	text := stderrOf(initErr)
	// Warnings about the cache, such as a missing directory, precede the errors.
	_, failure, _ := strings.Cut(text, "Error while ")
	spelt := filepath.Clean(cmp.Or(r.Env[cacheVariable], r.cache))
	return cacheText().MatchString(text) || strings.Contains(strings.ReplaceAll(failure, " ", ""), strings.ReplaceAll(spelt, " ", ""))
}

// holdsProgram reports whether a package has a provider that could start.
func holdsProgram(dir string) bool {
	for _, path := range below(dir, 1) {
		if strings.HasPrefix(filepath.Base(path), "terraform-provider-") && isProgram(path) {
			return true
		}
	}
	return false
}

func isProgram(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	start := make([]byte, 2)
	if _, readErr := io.ReadFull(file, start); err != nil || readErr != nil || info.Mode()&0o111 == 0 {
		return false
	}
	if string(start) == "#!" || runtime.GOOS != "linux" {
		return true
	}
	program, err := elf.NewFile(file)
	return err == nil && !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Off+p.Filesz > uint64(info.Size()) })
}

// bypassCache switches to an empty cache. Unsetting the variable would leave a
// plugin_cache_dir setting in force, and the shared cache is not ours to repair.
func (r *run) bypassCache(lockBefore []byte) error {
	// Init may have recorded the checksum of the damaged entry.
	if err := replaceLock(r.ModuleDir, lockBefore); err != nil {
		return err
	}
	for _, link := range r.cacheLinks() {
		if err := os.Remove(link); err != nil {
			return fmt.Errorf("bypassing the plugin cache: %w", err)
		}
	}
	empty, err := os.MkdirTemp(r.TempDir, "plugin-cache")
	if err != nil {
		return fmt.Errorf("bypassing the plugin cache: %w", err)
	}
	r.Log.Warnf("the plugin cache %s holds a stale or damaged provider, so this build goes without it. Empty the cache to use it again.", r.cache)
	r.cache = ""
	r.overrides[cacheVariable] = empty
	if r.Env != nil {
		r.Env[cacheVariable] = empty
	}
	return nil
}
