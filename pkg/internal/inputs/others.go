package inputs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/plan"
)

// hashDigits is enough to tell an edit, which is all that a warning needs, and keeps the stored plan small.
const hashDigits = 16

// around lists all the files below dir, also the documentation and the by-products that a guess leaves out.
func (t tree) around(dir string, most int, ignores func(rel string) bool) (files []string, complete bool) {
	return t.list(listing{FileSet: plan.FileSet{Dir: dir, Pattern: everything, Guessed: true}, most: most, ignores: ignores})
}

// recordOthers describes the rest of the input that holds the root module, or of as much of it as the limit allows.
func (s *survey) recordOthers(inputs []plan.File) *plan.Others {
	input, ok := s.rootInput()
	if !ok {
		return nil
	}
	dir, files := s.widestListing(func(dir string) ([]string, bool) { return s.tree.around(dir, mostOthers, s.ignores) })
	if dir == "" {
		s.notices = append(s.notices, fmt.Sprintf("%s has over %d entries, so `plan_run` will not list other files that differ.", s.root, mostOthers))
		return nil
	}
	if dir != input {
		s.notices = append(s.notices, fmt.Sprintf(
			"%s has over %d entries, so `plan_run` will list other files that differ only if they are in %s.", input, mostOthers, dir))
	}
	isInput := map[string]bool{}
	for _, file := range inputs {
		isInput[file.Path] = true
	}
	files = slices.DeleteFunc(files, func(rel string) bool { return isInput[rel] })
	return &plan.Others{Dir: dir, Files: s.fingerprints(files, plan.FileSet{Dir: dir, Pattern: everything})}
}

// fingerprints hashes as many of the files of a set as othersLimit allows, the smallest first.
func (s *survey) fingerprints(files []string, set plan.FileSet) []plan.Fingerprint {
	var all []plan.Fingerprint
	for _, rel := range files {
		info := s.tree.stat(rel)
		isCredential, _ := s.holdsCredentials(rel, set)
		if info == nil || isCredential || s.written(s.tree.abs(rel)) {
			s.passedOver[rel] = true
			continue
		}
		all = append(all, plan.Fingerprint{Path: rel, Size: info.Size()})
	}
	slices.SortStableFunc(all, func(a, b plan.Fingerprint) int { return cmp.Compare(a.Size, b.Size) })
	room := int64(othersLimit)
	for i, file := range all {
		room -= file.Size
		if room < 0 {
			s.notices = append(s.notices, fmt.Sprintf(
				"The other files in %s pass %d MiB, so `plan_run` will compare %s by size alone, of which the largest is %s.",
				set.Dir, othersLimit>>20, buildlog.Count(len(all)-i, "file"), all[len(all)-1].Path))
			break
		}
		all[i].Hash = s.tree.hash(file.Path)
	}
	slices.SortFunc(all, func(a, b plan.Fingerprint) int { return strings.Compare(a.Path, b.Path) })
	return all
}

// hash is empty for a file that cannot be read. That is no error, since the plan does not depend on it.
func (t tree) hash(rel string) string {
	checksum, _ := t.checksum(rel)
	return checksum[:min(len(checksum), hashDigits)]
}

// others returns the changes to files that are no inputs. Call it last, since it leaves out the additions that have been reported.
func (c *comparison) others(planned plan.Others) []Change {
	var changes []Change
	for _, file := range planned.Files {
		name := c.moved(file.Path)
		c.known[name] = true
		switch info := c.tree.stat(name); {
		case c.ignored[name]:
		case info == nil:
			changes = append(changes, Change{Removed, plan.File{Path: name}})
		case info.Size() != file.Size, file.Hash != "" && c.tree.hash(name) != file.Hash:
			changes = append(changes, Change{Changed, plan.File{Path: name}})
		}
	}
	dir := c.moved(planned.Dir)
	files, complete := c.tree.around(dir, mostListed, c.ignores)
	if !complete {
		changes = append(changes, outgrown(dir))
	}
	return append(changes, c.added(files)...)
}
