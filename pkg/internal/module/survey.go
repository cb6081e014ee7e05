package module

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/plan"
)

// claim says how much a plan depends on a file. The highest claim wins.
type claim int

const (
	exists  claim = iota // only fileexists asks about it
	guessed              // it is among the files that an unresolved path might name
	certain
)

// candidate is a file that the configuration can read.
type candidate struct {
	path     string
	info     fs.FileInfo
	claim    claim
	secret   bool // its content must not be stored
	optional bool
}

func (c *candidate) compare(other *candidate) int {
	return cmp.Or(cmp.Compare(other.claim, c.claim), cmp.Compare(c.info.Size(), other.info.Size()), cmp.Compare(c.path, other.path))
}

// survey is what the reads of a configuration come to on disk.
type survey struct {
	*Watch
	files           map[string]*candidate
	sets            []plan.FileSet
	absent, ignored []string
	// secrets and secretSets are what only credentials are read from.
	secrets    map[string]bool
	secretSets []plan.FileSet
	listed     map[plan.FileSet][]string
}

// locate resolves a pattern to a file, or else to a set, that can be an input.
func (w *Watch) locate(pattern string) (file string, set plan.FileSet, ok bool) {
	if pattern == "" || strings.HasPrefix(pattern, "~") {
		return "", set, false
	}
	if !isPattern(pattern) {
		file, ok = w.input(from(w.module.root.path, pattern))
		return file, set, ok
	}
	dir, glob := splitPattern(pattern)
	set = plan.FileSet{Pattern: glob, Guessed: strings.Contains(pattern, hole)}
	set.Dir, ok = w.input(from(w.module.root.path, dir))
	return "", set, ok
}

// expand lists the templates that patterns may name, downloaded ones included.
func (w *Watch) expand(patterns []string) []string {
	var files []string
	for _, pattern := range patterns {
		if !isPattern(pattern) {
			files = append(files, from(w.module.root.path, pattern))
		} else if _, set, ok := w.locate(pattern); ok {
			matches, _ := w.tree.matches(set)
			for _, match := range matches {
				files = append(files, w.tree.abs(match))
			}
		}
	}
	return files
}

func (w *Watch) survey(reads []read) *survey {
	s := &survey{Watch: w, files: map[string]*candidate{}, secrets: map[string]bool{}, listed: map[plan.FileSet][]string{}}
	each := func(credentials bool, visit func(r read, file string, set plan.FileSet)) {
		for _, r := range reads {
			for _, pattern := range r.paths {
				if file, set, ok := w.locate(pattern); ok && credentials == (r.use == credential) {
					visit(r, file, set)
				}
			}
		}
	}
	each(true, func(r read, file string, set plan.FileSet) {
		switch {
		case r.how == readsPresence:
		case file != "":
			s.secrets[file] = true
		default:
			s.secretSets = append(s.secretSets, set)
		}
	})
	each(false, func(r read, file string, set plan.FileSet) {
		if file != "" {
			s.addFile(r, file)
		} else if r.how != readsPresence {
			s.addSet(r, set)
		}
	})
	slices.SortFunc(s.sets, func(a, b plan.FileSet) int {
		return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Pattern, b.Pattern))
	})
	return s
}

func (s *survey) addFile(r read, file string) {
	c := candidate{path: file, claim: certain, secret: r.use == writeOnly}
	if r.how == readsPresence {
		c.claim = exists
	}
	if !s.add(c) {
		s.absent = append(s.absent, file)
	}
}

func (s *survey) addSet(r read, set plan.FileSet) {
	matches, seen := s.listed[set]
	if !seen {
		var complete bool
		if matches, complete = s.tree.matches(set); !complete {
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
			if likely || s.Watch.ignored[file] {
				if r.how == readsNames {
					s.ignored = append(s.ignored, file)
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
		if !contains(set, file) {
			continue
		}
		_, below := within(cover.Dir, set.Dir)
		narrower := below && set.Dir != cover.Dir && set.Dir != s.root || cover.Pattern == everything && set.Pattern != everything
		likely, possible = likely || narrower || !set.Guessed, true
	}
	return likely, possible
}

// add reports whether the file exists.
func (s *survey) add(c candidate) bool {
	known := s.files[c.path]
	if known == nil {
		var ok bool
		if c.info, ok = s.tree.regular(c.path); ok {
			s.files[c.path] = &c
		}
		return ok
	}
	switch {
	case c.claim == exists:
	case c.claim == certain && known.claim == certain:
		known.secret = known.secret && c.secret
	case c.claim > known.claim:
		known.claim, known.secret = c.claim, c.secret
	case c.claim == known.claim:
		known.secret = known.secret || c.secret
	}
	known.optional = known.optional && c.optional
	return true
}
