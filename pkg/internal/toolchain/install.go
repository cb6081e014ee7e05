package toolchain

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"terraform-resource/internal/fspath"
)

// install makes the directory dir, which is complete once it holds the program
// at the relative path binary. fill writes into a staging directory that then
// takes dir's place in one rename, so that nobody sees half of it. Of several
// processes that want the same dir, one fills it and the others wait.
func install(ctx context.Context, dir, binary string, fill func(staging string) error) error {
	parent, name := filepath.Split(filepath.Clean(dir))
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(parent, "."+name+".lock"), flock.SetPermissions(0o644))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if fspath.IsExecutable(filepath.Join(dir, binary)) {
		return nil
	}

	// One fixed name, so that the next install clears what a killed one left.
	staging := filepath.Join(parent, "."+name+".partial")
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := fill(staging); err != nil {
		return err
	}
	if err := flush(filepath.Join(staging, binary)); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

// flush keeps a power cut from leaving a complete name on an incomplete file.
func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
