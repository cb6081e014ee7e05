package backend

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"terraform-resource/pkg/internal/engine"
)

// memoryDir is a file system in memory, which both of Concourse's runtimes give to every container.
const memoryDir = "/dev/shm"

// scratchRoom is ample for the files of a few scratch directories.
const scratchRoom = 1 << 20

// workDir is where scratch directories and copies of states go.
func (s *Surroundings) workDir() string { return cmp.Or(s.spareDir, s.TempDir) }

// avoidFullDisk moves workDir into memory if the disk has no room for a
// scratch directory and two copies of a state, because an engine cannot run without files.
func (s *Surroundings) avoidFullDisk(stateSize int) {
	needed := scratchRoom + 2*stateSize
	if s.spareDir != "" || hasRoom(s.TempDir, needed) || !hasRoom(memoryDir, needed) {
		return
	}
	if dir, err := os.MkdirTemp(memoryDir, "terraform-resource-"); err == nil {
		s.Log.Printf("The disk is full, so the put goes on in %s.", dir)
		s.spareDir = dir
	}
}

// RemoveSpareDir removes what a full disk made the step keep in memory, which includes the backend's credentials.
func (s *Surroundings) RemoveSpareDir() {
	_ = os.RemoveAll(s.spareDir) // it does nothing for ""
}

// hasRoom finds out by writing, since the figure for free space ignores quotas and inodes.
func hasRoom(dir string, size int) bool {
	file, err := writeTemp(dir, "terraform-resource-room-*", make([]byte, size))
	return err == nil && os.Remove(file) == nil
}

// writeTemp makes a private file that holds all of content, or leaves nothing.
func writeTemp(dir, pattern string, content []byte) (string, error) {
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return filepath.Abs(file.Name())
}

const keptPattern = "terraform-resource-kept-*.tfstate"

// keepOnDisk returns a file with the whole state that outlasts the step.
func (s *Surroundings) keepOnDisk(unsaved engine.Unsaved) (string, error) {
	if unsaved.File == "" {
		return writeTemp(os.TempDir(), keptPattern, unsaved.Text)
	}
	_ = os.Chmod(unsaved.File, 0o600) // even so it is the only copy
	if inside, err := filepath.Rel(s.TempDir, unsaved.File); err != nil || !filepath.IsLocal(inside) {
		return unsaved.File, nil //nolint:nilerr // an error means that it is elsewhere
	}
	// The step's directory is about to be removed. Moving the file out takes no room.
	kept := s.TempDir + "-kept.tfstate"
	if err := os.Rename(unsaved.File, kept); err != nil {
		return "", err
	}
	return kept, nil
}
