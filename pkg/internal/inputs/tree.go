package inputs

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"terraform-resource/internal/files"
	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
)

const lockFile = ".terraform.lock.hcl"

// tree is the build directory, as a path without links. Its files are named relative to it.
type tree string

func newTree(buildDir string) tree { return tree(fspath.Real(buildDir)) }

func (t tree) abs(rel string) string { return filepath.Join(string(t), rel) }

// rel returns the name of a path, and whether it lies in the build directory as written or through links.
func (t tree) rel(abs string) (rel string, inside bool) {
	if rel, inside := fspath.Within(string(t), abs); inside {
		return rel, true
	}
	return fspath.Within(string(t), fspath.Real(abs))
}

// names returns the names of the paths that lie in the build directory, as written and with their links followed.
func (t tree) names(paths ...string) map[string]bool {
	names := map[string]bool{}
	for _, path := range paths {
		abs := fspath.Resolve(string(t), path)
		for _, spelling := range []string{abs, fspath.Real(abs)} {
			if rel, inside := t.rel(spelling); inside {
				names[rel] = true
			}
		}
	}
	return names
}

// holds reports whether a name stays in the build directory when its links are followed.
func (t tree) holds(rel string) bool {
	_, inside := t.rel(fspath.Real(t.abs(rel)))
	return inside
}

// stat returns nil unless rel is a regular file. It follows links, as the engine does.
func (t tree) stat(rel string) fs.FileInfo {
	info, err := os.Stat(t.abs(rel))
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}

func (t tree) isFile(rel string) bool { return t.stat(rel) != nil }

func (t tree) checksum(rel string) (string, error) {
	checksum, err := files.SHA256(t.abs(rel))
	if err != nil {
		return "", unreadable(rel, err)
	}
	return checksum, nil
}

func (t tree) load(rel string) (plan.File, error) {
	info, err := os.Stat(t.abs(rel))
	if err != nil {
		return plan.File{}, unreadable(rel, err)
	}
	content, err := os.ReadFile(t.abs(rel))
	if err != nil {
		return plan.File{}, unreadable(rel, err)
	}
	return kept(plan.File{Path: rel, Mode: info.Mode().Perm()}, content), nil
}

func kept(file plan.File, content []byte) plan.File {
	file.Kept, file.Content, file.SHA256 = true, content, fmt.Sprintf("%x", sha256.Sum256(content))
	return file
}

func unreadable(rel string, err error) error {
	return &diagnose.Problem{
		Summary: fmt.Sprintf("cannot read %s, which the plan depends on", rel),
		Details: []string{err.Error()},
		Advice:  "Make the file readable, and run the job again.",
		Err:     err,
	}
}
