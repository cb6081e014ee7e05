package inputs

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/plan"
)

// claim says how much a plan depends on a file. The highest claim wins.
type claim int

const (
	exists   claim = iota // only fileexists asks about it
	farGuess              // an unresolved path might lead out of the module to it
	guessed               // it is among the files that an unresolved path might name, or that a program might open
	listed                // it is in plan_inputs
	certain
	configuration
)

func (c claim) isGuess() bool { return c == farGuess || c == guessed }

// candidate is a file that the plan may depend on.
type candidate struct {
	path     string
	info     fs.FileInfo
	claim    claim
	named    bool   // the configuration or plan_inputs leads to this very file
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
	sets, covers    []plan.FileSet
	modules, absent []string
	// passedOver are the files and directories that a set holds, but that are no inputs.
	passedOver map[string]bool
	// secrets and secretSets are what only credentials are read from.
	secrets    map[string]bool
	secretSets []plan.FileSet
	// secretGlobs are the patterns of those sets whose paths can also lead out of their directory.
	secretGlobs []string
	notices     []string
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
			matches, _ := w.tree.matches(set, nil)
			for _, match := range matches {
				files = append(files, w.tree.abs(match))
			}
		}
	}
	return files
}

func (w *Watcher) survey(reads []read) (*survey, error) {
	s := &survey{Watcher: w, files: map[string]*candidate{}, secrets: map[string]bool{}, passedOver: map[string]bool{}}
	var withScripts []string
	for _, dir := range w.module.Directories() {
		rel, ok := w.input(dir.Path)
		if !ok {
			continue
		}
		s.modules = append(s.modules, rel)
		for _, file := range dir.Files {
			s.add(candidate{path: path.Join(rel, path.Base(file.Path)), claim: configuration, named: true, loaded: file.Content})
		}
		if runsPrograms(dir.Blocks("")) {
			withScripts = append(withScripts, rel)
		}
	}
	// Credentials come first, because a guess has to pass over them.
	reads = mergeReads(reads)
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
	for _, dir := range withScripts {
		s.coverScripts(dir)
	}
	for _, glob := range w.globs {
		if err := s.coverGlob(glob); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// mergeReads returns one read for each access and use. A module that is called
// many times repeats its paths, and each of them may cost a walk through a whole input.
func mergeReads(reads []read) []read {
	var merged []read
	for _, r := range reads {
		i := slices.IndexFunc(merged, func(m read) bool { return m.how == r.how && m.use == r.use })
		if i < 0 {
			i = len(merged)
			merged = append(merged, read{how: r.how, use: r.use})
		}
		merged[i].paths = append(merged[i].paths, r.paths...)
	}
	for i := range merged {
		merged[i].paths = distinct(merged[i].paths)
	}
	return merged
}

func (s *survey) addCredentials(r read) {
	for _, pattern := range r.paths {
		switch file, set, ok := s.locate(pattern); {
		case !ok:
		case file == "":
			s.secretSets = append(s.secretSets, set)
			if s.leadsAnywhere(pattern, set) {
				s.secretGlobs = append(s.secretGlobs, set.Pattern)
			}
		case s.tree.isFile(file): // any string of a provider is tried as a path, and may happen to name a directory
			maps.Copy(s.secrets, s.tree.names(file))
		}
	}
}

func (s *survey) addRead(r read) {
	anywhere := map[string]bool{}
	for _, pattern := range r.paths {
		switch file, set, ok := s.locate(pattern); {
		case !ok:
		case file == "" && r.how == readsPresence: // a guess would only make every file in reach an input
		case file == "":
			s.addSet(r, set)
			if s.leadsAnywhere(pattern, set) {
				anywhere[set.Pattern] = true
			}
		case !s.tree.isFile(file):
			s.absent = append(s.absent, file)
		case r.how == readsPresence:
			s.add(candidate{path: file, claim: exists, named: true})
		default:
			s.add(candidate{path: file, claim: certain, named: true, secret: r.use == writeOnly})
		}
	}
	for glob := range anywhere {
		s.coverInput(r, glob)
	}
}

// distinctSets sorts sets in place and drops repetitions.
func distinctSets(sets []plan.FileSet) []plan.FileSet {
	slices.SortStableFunc(sets, func(a, b plan.FileSet) int {
		return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Pattern, b.Pattern))
	})
	return slices.Compact(sets)
}

func (s *survey) addSet(r read, set plan.FileSet) {
	matches, complete := s.matches(set)
	if !complete {
		s.warnOfUnguardedPath(set.Dir)
		return
	}
	// A new file matters only to a function that lists names.
	if r.how == readsNames {
		s.sets = append(s.sets, set)
	}
	if set.Guessed {
		s.addUnnamed(matches, set, candidate{claim: guessed, secret: r.use == writeOnly})
		return
	}
	for _, file := range matches {
		s.add(candidate{path: file, claim: certain, named: true, secret: r.use == writeOnly})
	}
}

func (s *survey) warnOfUnguardedPath(dir string) {
	s.notices = append(s.notices, fmt.Sprintf(
		"A path that the configuration reads cannot be resolved, and %s has over %d entries, so a change to that file will not be noticed. Start the path with a narrower directory.",
		dir, mostListed))
}

// matches lists the files that the configuration reads through a set. Only a guess passes over credentials.
func (s *survey) matches(set plan.FileSet) (files []string, complete bool) {
	return s.tree.matches(set, func(rel string) bool { return set.Guessed && s.ignores(rel) })
}

// ignores reports whether a path is an input only if it is named, and notes that it was passed over.
func (s *survey) ignores(rel string) bool {
	if s.ignored[rel] || s.secrets[rel] {
		s.passedOver[rel] = true
		return true
	}
	return false
}

// addUnnamed takes in the files of a set that nothing names one by one, each as a copy of like.
func (s *survey) addUnnamed(files []string, set plan.FileSet, like candidate) {
	// A guess at the whole build directory takes in every input, whatever it is for.
	everyInput := set.Guessed && set.Dir == "."
	for _, file := range files {
		likely, possible := s.holdsCredentials(file, set)
		if likely {
			s.passedOver[file] = true
			continue
		}
		fromRoot, _ := fspath.Within(s.root, file) // the module's own name says nothing about its files
		c := like
		c.path, c.optional = file, everyInput
		c.secret = like.secret || possible || everyInput || secretName().MatchString(fromRoot)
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
		name, inside := fspath.Within(set.Dir, file)
		if !inside || !doublestar.MatchUnvalidated(set.Pattern, name) {
			continue
		}
		_, below := fspath.Within(cover.Dir, set.Dir)
		narrowerDir := below && set.Dir != cover.Dir && set.Dir != s.root
		narrowerPattern := cover.Pattern == everything && set.Pattern != everything
		if narrowerDir || narrowerPattern || !set.Guessed {
			return true, true
		}
		possible = true
	}
	fits := func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) }
	return false, possible || slices.ContainsFunc(s.secretGlobs, fits)
}

// add takes in a file, which several reads may claim.
func (s *survey) add(c candidate) {
	c.info = s.tree.stat(c.path)
	if c.info == nil {
		return
	}
	high, low := &c, cmp.Or(s.files[c.path], &c)
	if low.claim > high.claim {
		high, low = low, high
	}
	switch {
	case high.claim < certain:
		high.secret = high.secret || low.secret
	case low.claim == certain: // one use that is not secret puts the content in the plan file anyway
		high.secret = high.secret && low.secret
	}
	high.optional = high.optional && low.optional
	high.named = high.named || low.named
	s.files[c.path] = high
}
