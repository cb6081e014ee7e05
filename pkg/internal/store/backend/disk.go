package backend

import (
	"cmp"
	"os"
	"path/filepath"

	"terraform-resource/internal/files"
	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/engine"
)

// memoryDir is a file system in memory, which both of Concourse's runtimes give to every container.
const memoryDir = "/dev/shm"

// scratchRoom is ample for the files of a few scratch directories.
const scratchRoom = 1 << 20

// Disk is where a step keeps its private files.
type Disk struct {
	// TempDir lies outside the inputs.
	TempDir string
	// spareDir stands in for TempDir once that is full.
	spareDir string
}

// NewDisk makes the step's temporary directory.
func NewDisk() (*Disk, error) {
	dir, err := os.MkdirTemp("", "terraform-resource-")
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	return &Disk{TempDir: dir}, err
}

// Close removes the step's files, which include the backend's credentials.
func (d *Disk) Close() {
	_ = os.RemoveAll(d.TempDir)
	_ = os.RemoveAll(d.spareDir) // it does nothing for ""
}

// Path returns the place for a private file.
func (d *Disk) Path(name string) string { return filepath.Join(d.TempDir, name) }

// workDir is where scratch directories and copies of states go.
func (d *Disk) workDir() string { return cmp.Or(d.spareDir, d.TempDir) }

// makeRoom moves workDir into memory if the disk has no room for a scratch
// directory and two copies of a state, because an engine cannot run without files.
func (d *Disk) makeRoom(stateSize int, log *buildlog.Log) {
	needed := scratchRoom + 2*stateSize
	if d.spareDir != "" || hasRoom(d.TempDir, needed) || !hasRoom(memoryDir, needed) {
		return
	}
	if dir, err := os.MkdirTemp(memoryDir, "terraform-resource-"); err == nil {
		log.Printf("The disk is full, so the put goes on in %s.", dir)
		d.spareDir = dir
	}
}

// hasRoom finds out by writing, since the figure for free space ignores quotas and inodes.
func hasRoom(dir string, size int) bool {
	file, err := files.WriteTemp(dir, "terraform-resource-room-*", make([]byte, size))
	return err == nil && os.Remove(file) == nil
}

const keptPattern = "terraform-resource-kept-*.tfstate"

// keep returns a file with the whole state that outlasts the step.
func (d *Disk) keep(unsaved engine.Unsaved) (string, error) {
	if unsaved.File == "" {
		return files.WriteTemp(os.TempDir(), keptPattern, unsaved.Text)
	}
	_ = os.Chmod(unsaved.File, 0o600) // even so it is the only copy
	if _, inside := fspath.Within(d.TempDir, unsaved.File); !inside {
		return unsaved.File, nil
	}
	// The step's directory is about to be removed. Moving the file out takes no room.
	kept := d.TempDir + "-kept.tfstate"
	if err := os.Rename(unsaved.File, kept); err != nil {
		return "", err
	}
	return kept, nil
}
