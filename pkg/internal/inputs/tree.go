package inputs

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
)

const lockFile = ".terraform.lock.hcl"

// tree is the build directory, as a path without links. Its files are named relative to it.
type tree string

func newTree(buildDir string) tree { return tree(module.RealPath(buildDir)) }

func (t tree) abs(rel string) string { return filepath.Join(string(t), rel) }

// rel returns the name of a path, and whether it lies in the build directory as written or through links.
func (t tree) rel(abs string) (rel string, inside bool) {
	if rel, inside := module.Within(string(t), abs); inside {
		return rel, true
	}
	return module.Within(string(t), module.RealPath(abs))
}

// holds reports whether a name stays in the build directory when its links are followed.
func (t tree) holds(rel string) bool {
	_, inside := t.rel(module.RealPath(t.abs(rel)))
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
	file, err := os.Open(t.abs(rel))
	if err != nil {
		return "", unreadable(rel, err)
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", unreadable(rel, err)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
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

// isToolFile recognises what git, an engine in any directory, and a put keep for themselves.
func isToolFile(name string) bool {
	return name == ".git" || name == ".terraform" || name == lockFile || module.IsAddition(name)
}

var (
	// byProduct matches what is left by running the engine or fed to it, and may hold secrets.
	byProduct = lazy.Regexp(`\.tfvars(\.json)?$|\.tfstate($|\.)|\.tfplan$|\.log$|^__pycache__$`)
	// documentation matches files that a module hardly ever reads.
	documentation = lazy.Regexp(`(?i)^(readme|changelog|licen[cs]e)(\.(md|txt|rst))?$`)
)

// isGet recognises an input that a get of this resource delivered.
func (t tree) isGet(rel string) bool {
	has := func(name string) bool { return t.isFile(path.Join(rel, name)) }
	return !strings.Contains(rel, "/") && has("name") && (has("metadata") || has("plan_checksum"))
}

// matches lists the files of a set. It gives up, and returns false, when a
// guess has led it past mostGuessed directory entries. The library's own walk has
// no such bound, and would go round a loop of links.
func (t tree) matches(set plan.FileSet) (files []string, complete bool) {
	depth := strings.Count(set.Pattern, "/")
	deep := strings.Contains(set.Pattern, "**")
	skipByProducts := set.Guessed && !byProduct().MatchString(strings.TrimSuffix(set.Pattern, "}"))
	visited := 0
	var walk func(below string, parents []string) bool
	walk = func(below string, parents []string) bool {
		dir := t.abs(path.Join(set.Dir, below))
		resolved := module.RealPath(dir)
		if slices.Contains(parents, resolved) {
			return true
		}
		entries, _ := os.ReadDir(dir)
		visited += len(entries)
		if set.Guessed && visited > mostGuessed {
			return false
		}
		for _, e := range entries {
			name := path.Join(below, e.Name())
			rel := path.Join(set.Dir, name)
			if isToolFile(e.Name()) || skipByProducts && byProduct().MatchString(e.Name()) {
				continue
			}
			typ := e.Type()
			if typ&fs.ModeSymlink != 0 {
				if info, err := os.Stat(t.abs(rel)); err == nil {
					typ = info.Mode().Type()
				}
				if set.Guessed && !t.holds(rel) {
					continue
				}
			}
			switch {
			case typ.IsDir() && (deep || len(parents) < depth) && (!set.Guessed || !t.isGet(rel)):
				if !walk(name, append(parents, resolved)) {
					return false
				}
			case set.Guessed && set.Pattern == everything && documentation().MatchString(e.Name()):
			case typ.IsRegular() && doublestar.MatchUnvalidated(set.Pattern, name):
				files = append(files, rel)
			}
		}
		return true
	}
	if !walk("", nil) {
		return nil, false
	}
	return files, true
}
