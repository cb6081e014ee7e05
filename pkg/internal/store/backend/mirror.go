package backend

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
)

// engineReads matches what an engine picks up from its working directory by itself, besides configuration and variables.
var engineReads = lazy.Regexp(`^\.terraform(\.lock\.hcl)?$|\.tfstate|\.(tf|tofu)(test|query)\.|^tests$|^crash\.log$`)

// mirrorModule makes a directory without configuration from which relative paths
// lead where they do from the module: to credentials files, CA bundles and key
// files. Everything on the way down from the build directory is linked.
func (b *Backend) mirrorModule() (string, error) {
	return b.mirror(b.hiddenFromScratch)
}

// MirrorWithVariables is such a directory in which an engine also finds the module's own var files.
func (a Access) MirrorWithVariables() (string, error) {
	return a.mirror(func(name string) bool { return !module.IsAutoLoaded(name) && isEngineFile(name) })
}

func (a Access) mirror(hidden func(name string) bool) (string, error) {
	dir, err := os.MkdirTemp(a.Disk.workDir(), "scratch-")
	if err != nil || a.ModuleDir == "" {
		return dir, err
	}
	// `..` leads to the parent of the real directory, not of a link to it.
	original, err := filepath.EvalSymlinks(a.ModuleDir)
	if err != nil {
		return "", err
	}
	build, _ := filepath.EvalSymlinks(a.BuildDir) // without it, the module alone is linked
	if way, inside := fspath.Within(build, original); inside && way != "." {
		original = build
		for step := range strings.SplitSeq(way, string(filepath.Separator)) {
			if err := linkEntries(original, dir, func(name string) bool { return name == step }); err != nil {
				return "", err
			}
			original, dir = filepath.Join(original, step), filepath.Join(dir, step)
			if err := os.Mkdir(dir, 0o700); err != nil {
				return "", err
			}
		}
	}
	return dir, linkEntries(original, dir, hidden)
}

func isEngineFile(name string) bool {
	return module.IsConfiguration(name) || engineReads().MatchString(name)
}

func (b *Backend) hiddenFromScratch(name string) bool {
	if !module.IsAutoLoaded(name) {
		return isEngineFile(name)
	}
	// The encryption settings may use these variables, and a flag may name the file as its -backend-config.
	named := slices.ContainsFunc(b.Env.BackendFlags(), func(flag environ.Flag) bool { return strings.HasSuffix(flag.Value, name) })
	return b.Encryption == nil && !named
}

func linkEntries(from, to string, except func(name string) bool) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if except(entry.Name()) {
			continue
		}
		if err := os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
