package inputs

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"terraform-resource/internal/fspath"
	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
)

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

// listing asks for the files of a set.
type listing struct {
	plan.FileSet
	// most bounds the directory entries that are visited, unless it is 0.
	most int
	// ignores, unless nil, names the files and directories to pass over. It is also asked about the target of a link.
	ignores func(rel string) bool
}

// matches lists the files of a set. A guess leaves out the unlikely ones, and is bounded by mostListed.
func (t tree) matches(set plan.FileSet, ignores func(rel string) bool) (files []string, complete bool) {
	if !set.Guessed {
		return t.list(listing{FileSet: set, ignores: ignores})
	}
	asksForByProducts := byProduct().MatchString(strings.TrimSuffix(set.Pattern, "}"))
	files, complete = t.list(listing{FileSet: set, most: mostListed, ignores: func(rel string) bool {
		return ignores != nil && ignores(rel) || !asksForByProducts && byProduct().MatchString(path.Base(rel))
	}})
	isDocumentation := func(rel string) bool { return set.Pattern == everything && documentation().MatchString(path.Base(rel)) }
	return slices.DeleteFunc(files, isDocumentation), complete
}

// list gives up, and returns false, past the listing's bound. The library's own
// walk has no such bound, and would go round a loop of links.
func (t tree) list(l listing) (files []string, complete bool) {
	depth := strings.Count(l.Pattern, "/")
	deep := strings.Contains(l.Pattern, "**")
	visited := 0
	// resolved is the directory's path without links, and parents holds those of the directories above.
	var walk func(below, resolved string, parents []string) bool
	walk = func(below, resolved string, parents []string) bool {
		entries, _ := os.ReadDir(resolved)
		visited += len(entries)
		if l.most > 0 && visited > l.most {
			return false
		}
		for _, e := range entries {
			name := path.Join(below, e.Name())
			rel := path.Join(l.Dir, name)
			target, typ := follow(resolved, e)
			targetRel, inside := fspath.Within(string(t), target)
			switch {
			case isToolFile(e.Name()), l.Guessed && !inside:
			case !utf8.ValidString(name): // JSON would respell it, and the file would then always count as removed
			case l.ignores != nil && (l.ignores(rel) || targetRel != rel && l.ignores(targetRel)):
			case typ.IsRegular() && doublestar.MatchUnvalidated(l.Pattern, name):
				files = append(files, rel)
			case !typ.IsDir(), !deep && len(parents) >= depth, l.Guessed && t.isGet(rel):
			case target == resolved, slices.Contains(parents, target):
			case !walk(name, target, append(parents, resolved)):
				return false
			}
		}
		return true
	}
	if !walk("", fspath.Real(t.abs(l.Dir)), nil) {
		return nil, false
	}
	return files, true
}

// follow returns the path and the type of what an entry of dir leads to. A broken link leads to itself.
func follow(dir string, e fs.DirEntry) (string, fs.FileMode) {
	abs := path.Join(dir, e.Name())
	if e.Type()&fs.ModeSymlink != 0 {
		if info, err := os.Stat(abs); err == nil {
			return fspath.Real(abs), info.Mode().Type()
		}
	}
	return abs, e.Type()
}
