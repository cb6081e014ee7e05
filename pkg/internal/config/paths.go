package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-resource/internal/fspath"
)

// anchorPaths rewrites each path that has a leading slash but means the build
// directory, as the predecessor allows for var_files.
func (s *Settings) anchorPaths(buildDir string) {
	for _, path := range []*string{&s.TerraformSource, &s.EnvNameFile, &s.PlanNameFile, &s.planChecksumFile, &s.ProviderMirror} {
		*path = anchored(buildDir, *path)
	}
	for _, paths := range [][]string{s.VarFiles, s.ImportFiles, s.OverrideFiles, s.BackendFiles} {
		for i, path := range paths {
			paths[i] = anchored(buildDir, path)
		}
	}
	for name, path := range s.VarsFromFiles {
		s.VarsFromFiles[name] = anchored(buildDir, path)
	}
	for i, override := range s.ModuleOverrideFiles {
		s.ModuleOverrideFiles[i] = ModuleOverride{Src: anchored(buildDir, override.Src), Dst: anchored(buildDir, override.Dst)}
	}
	// A relative plugin_dir would start at terraform_source, so this one has to stay absolute.
	if path := anchored(buildDir, s.PluginDir); path != s.PluginDir {
		if absolute, err := filepath.Abs(filepath.Join(buildDir, path)); err == nil {
			s.PluginDir = absolute
		}
	}
}

// anchored makes an absolute path relative if it exists only below buildDir.
// One that exists nowhere stays as it was written, for the error that names it.
func anchored(buildDir, path string) string {
	if !filepath.IsAbs(path) || fspath.Exists(path) {
		return path
	}
	if relative := strings.TrimPrefix(filepath.Clean(path), "/"); fspath.Exists(filepath.Join(buildDir, relative)) {
		return relative
	}
	return path
}

// MountedInputs is the advice for a path that is not in the build directory.
func MountedInputs(buildDir string) string {
	entries, _ := os.ReadDir(buildDir) // an unreadable directory has no inputs
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if len(names) == 0 {
		names = []string{"none"}
	}
	return fmt.Sprintf("Paths start at the build directory. Mounted inputs: %s.\n"+
		"Concourse mounts only the inputs that `params` mentions; list any other under the put's `inputs:`.", strings.Join(names, ", "))
}

func (r *report) validatePaths(s *Settings, buildDir string) {
	need := func(directory bool, name string, paths ...string) {
		for _, path := range paths {
			if path == "" {
				continue
			}
			info, err := os.Stat(fspath.Resolve(buildDir, path))
			switch {
			case err != nil:
				r.missingPath = true
				r.fault(r.at(name), "names %s, which does not exist", path)
			case directory && !info.IsDir():
				r.fault(r.at(name), "names %s, which is a file; name a directory", path)
			case !directory && info.IsDir():
				r.fault(r.at(name), "names %s, which is a directory; name a file", path)
			case !directory && !info.Mode().IsRegular():
				r.fault(r.at(name), "names %s, which is a pipe, a device or a socket; name a regular file", path)
			}
		}
	}
	const file, directory = false, true

	need(file, "env_name_file", s.EnvNameFile)
	need(file, "backend_config_files", s.BackendFiles...)
	need(file, "plan_name_file", s.PlanNameFile)
	if !s.needsModule() {
		return
	}
	need(directory, "terraform_source", s.TerraformSource)
	need(file, "override_files", s.OverrideFiles...)
	for _, override := range s.ModuleOverrideFiles {
		need(file, "module_override_files", override.Src)
	}
	if !strings.Contains(s.ProviderMirror, "://") {
		need(directory, "provider_mirror", s.ProviderMirror)
	}
	if s.PluginDir != "" {
		need(directory, "plugin_dir", fspath.Resolve(s.TerraformSource, s.PluginDir))
	}
	if s.planRun { // the plan holds its variables and imports
		need(file, "plan_checksum_file", s.planChecksumFile)
		return
	}
	need(file, "var_files", s.VarFiles...)
	need(file, "import_files", s.ImportFiles...)
	need(file, "vars_from_files", slices.Sorted(maps.Values(s.VarsFromFiles))...)
}
