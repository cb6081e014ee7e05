package module

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// RemoveLeftovers keeps what an earlier run left in dir from shaping this one.
// dataDir is TF_DATA_DIR.
func RemoveLeftovers(dir, dataDir string) error {
	// Only a put that was killed leaves this file, and the engine would make its imports.
	leftovers := []string{filepath.Join(dir, importsFile)}
	// Init keeps a downloaded module that this list names, even if its branch or
	// version range now gives another. A pipeline that sets TF_DATA_DIR asks for that.
	if dataDir == "" {
		leftovers = append(leftovers, filepath.Join(dir, defaultDataDir, moduleList))
	}
	for _, path := range leftovers {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}
