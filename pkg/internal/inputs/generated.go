package inputs

import (
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
)

// changeTime cannot be set by programs, unlike the modification time.
func changeTime(path string) (int64, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return stat.Ctim.Nano(), err
}

// nextTick returns a change time that no file has yet, and that any later write
// will reach. File times advance in ticks of a few milliseconds, and lag time.Now.
func nextTick() (int64, error) {
	probe, err := os.CreateTemp("", "clock-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(probe.Name())
	defer probe.Close()

	first, err := changeTime(probe.Name())
	now := first
	for deadline := time.Now().Add(2 * time.Second); err == nil && now == first && time.Now().Before(deadline); {
		time.Sleep(200 * time.Microsecond)
		_, err = probe.WriteString(".")
		if err == nil {
			now, err = changeTime(probe.Name())
		}
	}
	return now, err
}

func (w *Watcher) written(abs string) bool {
	changed, err := changeTime(abs)
	return err == nil && changed >= w.start
}

// takeGenerated returns the files that planning wrote, and takes them out of the
// inputs. paths are the strings in the plan that may name one. The files that the
// plan or the configuration names must fit; any others travel along if there is room.
func (s *survey) takeGenerated(paths []string) ([]plan.File, error) {
	named, others := s.findGenerated(paths)
	size, largest := s.measure(named)
	if size > generatedLimit {
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("%s, which planning generated, is too large to save with the plan", largest),
			Details: []string{fmt.Sprintf("generated files come to %.1f MiB, and the limit is %d MiB", float64(size)/(1<<20), generatedLimit>>20)},
			Advice:  "Build the file in an earlier step, and give it to both the plan job and the apply job as an input.",
		}
	}
	carried := slices.Concat(named, others)
	for _, rel := range carried {
		delete(s.files, rel)
	}
	if more, largest := s.measure(others); size+more > generatedLimit {
		carried = named
		for _, rel := range others {
			s.passedOver[rel] = true
		}
		s.notices = append(s.notices, fmt.Sprintf(
			"Planning wrote %d files that the plan does not name, of which the largest is %s. They pass the limit of %d MiB, so the apply will not have them.",
			len(others), largest, generatedLimit>>20))
	}

	var files []plan.File
	for _, rel := range distinct(carried) {
		file, err := s.tree.load(rel)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (s *survey) findGenerated(paths []string) (named, others []string) {
	var dirs []string
	for _, p := range paths {
		abs := s.resolve(p)
		info, err := os.Stat(abs)
		if err != nil || !s.written(abs) {
			continue
		}
		switch rel, inside := s.tree.rel(abs); {
		case inside && info.IsDir():
			dirs = append(dirs, rel)
		case inside && info.Mode().IsRegular():
			named = append(named, rel)
		case info.Mode().IsRegular():
			s.notices = append(s.notices, fmt.Sprintf(
				"Planning wrote %s outside the build directory, so the apply will not have it. Write it under path.root.", abs))
		}
	}
	for _, dir := range s.module.Directories() {
		if rel, inside := s.tree.rel(dir.Path); inside {
			dirs = append(dirs, rel)
		}
	}
	others = s.search(dirs)
	for rel, c := range s.files {
		switch {
		case !s.written(s.tree.abs(rel)):
		case !c.named:
			others = append(others, rel)
		default:
			named = append(named, rel)
		}
	}
	named = slices.DeleteFunc(distinct(named), s.staysBehind)
	return named, slices.DeleteFunc(distinct(others), func(rel string) bool {
		_, isNamed := slices.BinarySearch(named, rel)
		return isNamed || s.staysBehind(rel)
	})
}

// staysBehind reports whether a file must not travel as a generated one, though planning wrote it.
func (s *survey) staysBehind(rel string) bool {
	if c := s.files[rel]; c != nil && c.claim >= certain {
		return c.secret || c.claim == configuration
	}
	secret, _ := s.holdsCredentials(rel, plan.FileSet{Dir: ".", Pattern: everything})
	return secret || s.ignored[rel] || isToolFile(path.Base(rel))
}

func (w *Watcher) measure(files []string) (total int64, largest string) {
	most := int64(-1)
	for _, rel := range files {
		if info := w.tree.stat(rel); info != nil {
			total += info.Size()
			if info.Size() > most {
				most, largest = info.Size(), rel
			}
		}
	}
	return total, largest
}

// search looks below dirs, nearest first, for files that planning wrote.
func (w *Watcher) search(dirs []string) (found []string) {
	visited := map[string]bool{}
	for entries := 0; len(dirs) > 0 && entries < mostSearched; dirs = dirs[1:] {
		dir := dirs[0]
		if visited[dir] || w.tree.abs(dir) == w.module.DataDir || w.ignored[dir] && dir != w.root {
			continue
		}
		visited[dir] = true
		listing, _ := os.ReadDir(w.tree.abs(dir))
		entries += len(listing)
		for _, e := range listing {
			switch rel := path.Join(dir, e.Name()); {
			case isToolFile(e.Name()), byProduct().MatchString(e.Name()):
			case e.IsDir():
				dirs = append(dirs, rel)
			case e.Type().IsRegular() && w.written(w.tree.abs(rel)):
				found = append(found, rel)
			}
		}
	}
	return found
}
