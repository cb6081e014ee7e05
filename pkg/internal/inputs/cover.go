package inputs

import (
	"fmt"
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

// The functions in this file cover the files that tracing cannot find.

var (
	// prose matches the documents that a module may read, but that no program runs.
	prose = lazy.Regexp(`(?i)\.(md|markdown|rst|adoc)$`)
	// secretName matches the usual names of credential files. Tasks write those into inputs without the pipeline naming them.
	secretName = lazy.Regexp(`(?i)(^|[/._-])(token|secret|credential|cred|password|passwd|key|apikey|kubeconfig|netrc)s?($|[/._-])|` +
		`\.(env|envrc|pem|p12|pfx|jks|npmrc|pgpass|terraformrc|tofurc|tfrc|tfbackend)$|_(rsa|ecdsa|ed25519)$|service[_-]?account[^/]*\.json$|` +
		`(^|/)(\.env\.|\.ssh/|\.aws/|\.kube/|\.docker/|id_(rsa|ecdsa|ed25519))`)
)

// covered lists the files of a set in plan.Inputs.Covers.
func (t tree) covered(set plan.FileSet, ignores func(rel string) bool) (files []string, complete bool) {
	if !set.Guessed {
		return t.list(listing{FileSet: set, most: mostListed, ignores: ignores})
	}
	files, complete = t.matches(set, ignores)
	return slices.DeleteFunc(files, func(rel string) bool { return set.Pattern == everything && prose().MatchString(rel) }), complete
}

// rootInput returns the input that holds the root module, unless that module lies outside the build directory.
func (w *Watcher) rootInput() (input string, ok bool) {
	input, _, _ = strings.Cut(w.root, "/")
	return input, filepath.IsLocal(w.root)
}

// widestListing tries the root module's input, and then each directory on the
// way down to that module, until one can be listed. dir is empty if none can.
func (w *Watcher) widestListing(list func(dir string) (files []string, complete bool)) (dir string, files []string) {
	for name := range strings.SplitSeq(w.root, "/") {
		dir = path.Join(dir, name)
		if files, complete := list(dir); complete {
			return dir, files
		}
	}
	return "", nil
}

// leadsAnywhere reports whether a pattern, which locate has turned into set, says nothing about its directory.
// That is also so if all that is known is path.module, since data then says where to go from there, as in "../policies".
func (s *survey) leadsAnywhere(pattern string, set plan.FileSet) bool {
	return strings.HasPrefix(pattern, hole) || set.Guessed && set.Pattern == everything && slices.Contains(s.modules, set.Dir)
}

// coverInput takes in what a glob matches in the whole input that holds the root module, or in as much of it as the limit allows.
func (s *survey) coverInput(r read, glob string) {
	input, ok := s.rootInput()
	if !ok {
		return
	}
	setIn := func(dir string) plan.FileSet { return plan.FileSet{Dir: dir, Pattern: glob, Guessed: true} }
	dir, matches := s.widestListing(func(dir string) ([]string, bool) { return s.matches(setIn(dir)) })
	if dir == "" {
		s.warnOfUnguardedPath(s.root)
		return
	}
	if dir != input {
		s.notices = append(s.notices, fmt.Sprintf(
			"A path that the configuration reads cannot be resolved, and %s has over %d entries, so only the files in %s are guarded. Name any other in `plan_inputs`.",
			input, mostListed, dir))
	}
	if r.how == readsNames {
		s.covers = append(s.covers, setIn(dir))
	}
	s.addUnnamed(matches, setIn(dir), candidate{claim: farGuess, secret: r.use == writeOnly})
}

// runsPrograms reports whether one of the blocks, at any depth, runs a program on this machine.
func runsPrograms(blocks []*module.Block) bool {
	return slices.ContainsFunc(blocks, func(b *module.Block) bool {
		return b.Address() == "provisioner.local-exec" || strings.HasPrefix(b.Address(), "data.external.") || runsPrograms(b.Blocks)
	})
}

// coverScripts takes in the directory of a module that runs programs, since we cannot tell which files those open.
func (s *survey) coverScripts(dir string) {
	set := plan.FileSet{Dir: dir, Pattern: everything, Guessed: true}
	matches, complete := s.tree.covered(set, s.ignores)
	if !complete {
		s.notices = append(s.notices, fmt.Sprintf(
			"The module in %s runs programs, and that directory has over %d entries, so its scripts are not guarded. Name them in `plan_inputs`.",
			dir, mostListed))
		return
	}
	s.covers = append(s.covers, set)
	s.addUnnamed(matches, set, candidate{claim: guessed})
}

// coverGlob takes in one entry of plan_inputs.
func (s *survey) coverGlob(glob string) error {
	name := path.Clean(glob)
	set := plan.FileSet{Dir: name, Pattern: everything}
	switch info, err := os.Stat(s.tree.abs(name)); {
	case err != nil:
		set.Dir, set.Pattern = doublestar.SplitPattern(name)
	case info.Mode().IsRegular(): // a file that is spelt out counts even if the pipeline also names it for another end
		s.add(candidate{path: name, claim: listed, named: true, secret: s.ignored[name] || s.secrets[name] || secretName().MatchString(name)})
		return nil
	}
	matches, complete := s.tree.covered(set, s.ignores)
	if !complete {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("`plan_inputs` has %s, which reaches over %d files and directories", glob, mostListed),
			Advice:  "Start it with a narrower directory, or pack the files into one archive in an earlier step and name that.",
		}
	}
	if len(matches) == 0 {
		s.notices = append(s.notices, fmt.Sprintf(
			"`plan_inputs` has %s, which matches no file. Globs start at the build directory, with the name of a mounted input.", glob))
	}
	s.covers = append(s.covers, set)
	s.addUnnamed(matches, set, candidate{claim: listed})
	return nil
}
