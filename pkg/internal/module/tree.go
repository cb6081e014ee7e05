package module

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/plan"
)

const lockFile = ".terraform.lock.hcl"

// tree is the build directory, as a path without links.
type tree string

func (t tree) abs(rel string) string { return filepath.Join(string(t), filepath.FromSlash(rel)) }

// rel returns the name of a path that lies in the build directory.
func (t tree) rel(abs string) (string, bool) {
	if rel, ok := within(string(t), abs); ok {
		return rel, true
	}
	return within(string(t), physical(abs))
}

// regular follows links, as the engine does.
func (t tree) regular(rel string) (fs.FileInfo, bool) {
	info, err := os.Stat(t.abs(rel))
	return info, err == nil && info.Mode().IsRegular()
}

func (t tree) checksum(rel string) (string, error) {
	f, err := os.Open(t.abs(rel))
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// machinery is true of what git, the engine and a put keep for themselves.
func machinery(name string) bool {
	return name == ".git" || name == defaultDataDir || name == lockFile || isAddition(name)
}

var (
	// byProduct matches what is left by running the engine or fed to it, and may hold secrets.
	byProduct = lazy.Regexp(`\.tfvars(\.json)?$|\.tfstate($|\.)|\.tfplan$|\.log$|^__pycache__$`)
	paperwork = lazy.Regexp(`(?i)^(readme|changelog|licen[cs]e)(\.(md|txt|rst))?$`)
)

// isGet recognises an input that a get of this resource delivered.
func (t tree) isGet(rel string) bool {
	has := func(name string) bool {
		_, ok := t.regular(path.Join(rel, name))
		return ok
	}
	return !strings.Contains(rel, "/") && has("name") && (has("metadata") || has("plan_checksum"))
}

// matches lists the files of a set. It gives up, and returns false, when a
// guess has led it past mostGuessed directory entries.
func (t tree) matches(set plan.FileSet) (files []string, complete bool) {
	depth := strings.Count(set.Pattern, "/")
	deep := strings.Contains(set.Pattern, "**")
	skipByProducts := set.Guessed && !byProduct().MatchString(strings.TrimSuffix(set.Pattern, "}"))
	visited := 0
	var walk func(below string, parents []string) bool
	walk = func(below string, parents []string) bool {
		dir := t.abs(path.Join(set.Dir, below))
		resolved := physical(dir)
		if slices.Contains(parents, resolved) {
			return true
		}
		entries, _ := os.ReadDir(dir)
		if visited += len(entries); set.Guessed && visited > mostGuessed {
			return false
		}
		for _, e := range entries {
			name := path.Join(below, e.Name())
			rel := path.Join(set.Dir, name)
			if machinery(e.Name()) || skipByProducts && byProduct().MatchString(e.Name()) {
				continue
			}
			typ := e.Type()
			if typ&fs.ModeSymlink != 0 {
				if info, err := os.Stat(t.abs(rel)); err == nil {
					typ = info.Mode().Type()
				}
				if _, inside := t.rel(physical(t.abs(rel))); set.Guessed && !inside {
					continue
				}
			}
			switch {
			case typ.IsDir() && (deep || len(parents) < depth) && (!set.Guessed || !t.isGet(rel)):
				if !walk(name, append(parents, resolved)) {
					return false
				}
			case set.Guessed && set.Pattern == everything && paperwork().MatchString(e.Name()):
			case typ.IsRegular() && matchesGlob(set.Pattern, name):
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

func matchesGlob(glob, name string) bool {
	ok, _ := doublestar.Match(glob, name)
	return ok
}

// contains reports whether a file would be a match of the set.
func contains(set plan.FileSet, rel string) bool {
	name, ok := within(set.Dir, rel)
	return ok && matchesGlob(set.Pattern, name)
}
