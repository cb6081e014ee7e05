package module

import (
	"os"
	"path/filepath"
	"strings"

	"terraform-resource/internal/fspath"
)

// The bounds of the search in Nearest.
const (
	mostSuggested   = 5
	mostDirectories = 5000
)

// Nearest returns the directories closest to dir that hold a configuration,
// relative to buildDir. It looks no further than each one that it finds, since
// what lies beyond is usually a child module.
func Nearest(buildDir, dir string, dialect Dialect) []string {
	buildDir, dir = fspath.Real(buildDir), fspath.Real(dir)
	var found []string
	queue, seen := []string{dir}, map[string]bool{dir: true}
	for i := 0; i < min(len(queue), mostDirectories) && len(found) < mostSuggested; i++ {
		name, inside := fspath.Within(buildDir, queue[i])
		if !inside {
			continue
		}
		if i > 0 && len(OwnFiles(queue[i], dialect)) > 0 {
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
