package inputs

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
)

// claim says how much a plan depends on a file. The highest claim wins.
type claim int

const (
	exists  claim = iota // only fileexists asks about it
	guessed              // it is among the files that an unresolved path might name
	certain
	configuration
)

// candidate is a file that the plan may depend on.
type candidate struct {
	path     string
	info     fs.FileInfo
	claim    claim
	secret   bool   // its content must not be stored
	optional bool   // as in plan.File
	loaded   []byte // the content of a configuration file before planning
}

func (c *candidate) compare(other *candidate) int {
	return cmp.Or(cmp.Compare(other.claim, c.claim), cmp.Compare(c.info.Size(), other.info.Size()), cmp.Compare(c.path, other.path))
}

// survey is what the reads of a configuration come to on disk.
type survey struct {
	*Watcher
	files map[string]*candidate
	// These are as in plan.Inputs.
	sets                            []plan.FileSet
	modules, absent, ignoredMatches []string
	// secrets and secretSets are what only credentials are read from.
	secrets    map[string]bool
	secretSets []plan.FileSet
	// listed caches the matches of each set.
	listed  map[plan.FileSet][]string
	notices []string
}

// locate resolves a pattern to a file, or else to a set, that can be an input.
func (w *Watcher) locate(pattern string) (file string, set plan.FileSet, ok bool) {
	if pattern == "" || strings.HasPrefix(pattern, "~") {
		return "", set, false
	}
	if !isPattern(pattern) {
		file, ok = w.input(w.resolve(pattern))
		return file, set, ok
	}
	dir, glob := splitPattern(pattern)
	set = plan.FileSet{Pattern: glob, Guessed: strings.Contains(pattern, hole)}
	set.Dir, ok = w.input(w.resolve(dir))
	return "", set, ok
}

// expand lists the templates that patterns may name, downloaded ones included.
func (w *Watcher) expand(patterns []string) []string {
	var files []string
	for _, pattern := range patterns {
		if !isPattern(pattern) {
			files = append(files, w.resolve(pattern))
		} else if _, set, ok := w.locate(pattern); ok {
			matches, _ := w.tree.matches(set)
			for _, match := range matches {
				files = append(files, w.tree.abs(match))
			}
		}
	}
	return files
}

func (w *Watcher) survey(reads []read) *survey {
	s := &survey{Watcher: w, files: map[string]*candidate{}, secrets: map[string]bool{}, listed: map[plan.FileSet][]string{}}
	// Credentials come first, because a guess has to pass over them.
	for _, r := range reads {
		if r.use == credential && r.how != readsPresence {
			s.addCredentials(r)
		}
	}
	for _, r := range reads {
		if r.use != credential {
			s.addRead(r)
		}
	}
	for _, dir := range w.module.Directories() {
		if rel, ok := w.input(dir.Path); ok {
			s.modules = append(s.modules, rel)
			for _, file := range dir.Files {
				s.add(candidate{path: path.Join(rel, path.Base(file.Path)), claim: configuration, loaded: file.Content})
			}
		}
	}
	slices.SortFunc(s.sets, func(a, b plan.FileSet) int {
		return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Pattern, b.Pattern))
	})
	return s
}

func (s *survey) addCredentials(r read) {
	for _, pattern := range r.paths {
		if file, set, ok := s.locate(pattern); ok && file != "" {
			s.secrets[file] = true
		} else if ok {
			s.secretSets = append(s.secretSets, set)
		}
	}
}

func (s *survey) addRead(r read) {
	for _, pattern := range r.paths {
		switch file, set, ok := s.locate(pattern); {
		case !ok:
		case file == "" && r.how == readsPresence: // a guess would only make every file in reach an input
		case file == "":
			s.addSet(r, set)
		case !s.tree.isFile(file):
			s.absent = append(s.absent, file)
		case r.how == readsPresence:
			s.add(candidate{path: file, claim: exists})
		default:
			s.add(candidate{path: file, claim: certain, secret: r.use == writeOnly})
		}
	}
}

func (s *survey) addSet(r read, set plan.FileSet) {
	matches, seen := s.listed[set]
	if !seen {
		var complete bool
		matches, complete = s.tree.matches(set)
		if !complete {
			s.notices = append(s.notices, fmt.Sprintf(
				"A path that the configuration reads cannot be resolved, and %s has over %d entries, so a change to that file will not be noticed. Start the path with a narrower directory.",
				set.Dir, mostGuessed))
			return
		}
		s.listed[set] = matches
	}
	// A new file matters only to a function that lists names.
	if r.how == readsNames && !slices.Contains(s.sets, set) {
		s.sets = append(s.sets, set)
	}
	for _, file := range matches {
		c := candidate{path: file, claim: certain, secret: r.use == writeOnly}
		if set.Guessed {
			likely, possible := s.holdsCredentials(file, set)
			if likely || s.ignored[file] {
				if r.how == readsNames {
					s.ignoredMatches = append(s.ignoredMatches, file)
				}
				continue
			}
			// A guess at the whole build directory takes in every input, whatever it is for.
			everyInput := set.Dir == "."
			c.claim, c.secret, c.optional = guessed, c.secret || possible || everyInput, everyInput
		}
		s.add(c)
	}
}

// holdsCredentials judges a file that is only guessed, through cover, to be an
// input. It is likely a credential if a credential's path describes it more
// closely than cover does, and possibly one if such a path fits it at all.
func (s *survey) holdsCredentials(file string, cover plan.FileSet) (likely, possible bool) {
	if s.secrets[file] {
		return true, true
	}
	for _, set := range s.secretSets {
		name, inside := module.Within(set.Dir, file)
		if !inside || !doublestar.MatchUnvalidated(set.Pattern, name) {
			continue
		}
		_, below := module.Within(cover.Dir, set.Dir)
		narrowerDir := below && set.Dir != cover.Dir && set.Dir != s.root
		narrowerPattern := cover.Pattern == everything && set.Pattern != everything
		if narrowerDir || narrowerPattern || !set.Guessed {
			return true, true
		}
		possible = true
	}
	return false, possible
}

// add takes in a file, which several reads may claim.
func (s *survey) add(c candidate) {
	c.info = s.tree.stat(c.path)
	if c.info == nil {
		return
	}
	known := cmp.Or(s.files[c.path], &c)
	optional := known.optional && c.optional
	switch {
	case c.claim > known.claim:
		known = &c
	case c.claim < known.claim:
	case c.claim == certain: // one use that is not secret puts the content in the plan file anyway
		known.secret = known.secret && c.secret
	default:
		known.secret = known.secret || c.secret
	}
	known.optional = optional
	s.files[c.path] = known
}
