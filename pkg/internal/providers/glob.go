package providers

import (
	"io/fs"
	"os"
	"path/filepath"
)

// glob differs from filepath.Glob in that a wildcard in dir stands for itself.
func glob(dir, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(dir), pattern) // only a malformed pattern is an error
	for n, match := range matches {
		matches[n] = filepath.Join(dir, match)
	}
	return matches
}
