package module

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// OwnFiles names the files that give dir a configuration for an engine. An
// override file only amends one, and the files that a put generates are left out.
func OwnFiles(dir string, openTofu bool) []string {
	return slices.DeleteFunc(configurationFiles(dir, openTofu), isOverride)
}

// UnreadByTerraform names the files in dir that OpenTofu reads, and for which
// Terraform has no file of the same name to read instead.
func UnreadByTerraform(dir string) []string {
	stems := map[string]bool{}
	for _, name := range configurationFiles(dir, false) {
		stem, _ := splitExtension(name)
		stems[stem] = true
	}
	return slices.DeleteFunc(OwnFiles(dir, true), func(name string) bool {
		stem, _ := splitExtension(name)
		return stems[stem]
	})
}

// The bounds of the search in Nearest.
const (
	mostSuggested   = 5
	mostDirectories = 5000
)

// Nearest returns the directories closest to dir that hold a configuration,
// relative to buildDir. It looks no further than each one that it finds, since
// what lies beyond is usually a child module.
func Nearest(buildDir, dir string, openTofu bool) []string {
	buildDir, dir = physical(buildDir), physical(dir)
	var found []string
	queue, seen := []string{dir}, map[string]bool{dir: true}
	for i := 0; i < min(len(queue), mostDirectories) && len(found) < mostSuggested; i++ {
		name, inside := within(buildDir, queue[i])
		if !inside {
			continue
		}
		if i > 0 && len(OwnFiles(queue[i], openTofu)) > 0 {
			found = append(found, name)
			continue
		}
		for _, next := range neighbours(queue[i]) {
			if !seen[next] {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	return found
}

// neighbours returns the visible subdirectories of dir, and then its parent.
func neighbours(dir string) []string {
	var all []string
	entries, _ := os.ReadDir(dir) // what cannot be read holds nothing to suggest
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			all = append(all, filepath.Join(dir, entry.Name()))
		}
	}
	return append(all, filepath.Dir(dir))
}
