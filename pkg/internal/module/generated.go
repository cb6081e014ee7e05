package module

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/plan"
)

// mostSearched bounds the directory entries visited in search of generated
// files that neither the plan nor the configuration names.
const mostSearched = 20_000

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
		if _, err = probe.WriteString("."); err == nil {
			now, err = changeTime(probe.Name())
		}
	}
	return now, err
}

func (w *Watch) written(abs string) bool {
	changed, err := changeTime(abs)
	return err == nil && changed >= w.start
}

// generated returns the files that planning wrote. Those that the plan or the
// configuration names must fit; any others travel along if there is room.
func (w *Watch) generated(paths []string, s *survey, configuration map[string]bool) ([]plan.File, error) {
	named := map[string]bool{}
	var dirs []string
	for _, p := range paths {
		abs := from(w.module.root.path, p)
		info, err := os.Stat(abs)
		if err != nil || !w.written(abs) {
			continue
		}
		rel, inside := w.tree.rel(abs)
		switch {
		case inside && info.IsDir():
			dirs = append(dirs, rel)
		case inside && info.Mode().IsRegular():
			named[rel] = true
		case info.Mode().IsRegular():
			w.notices = append(w.notices, fmt.Sprintf(
				"Planning wrote %s outside the build directory, so the apply will not have it. Write it under path.root.", abs))
		}
	}
	for rel, c := range s.files {
		if c.claim != guessed && w.written(w.tree.abs(rel)) {
			named[rel] = true
		}
	}
	for _, dir := range w.module.directories() {
		if rel, inside := w.tree.rel(dir.path); inside {
			dirs = append(dirs, rel)
		}
	}
	others := w.search(dirs)
	for rel := range s.files {
		if w.written(w.tree.abs(rel)) {
			others[rel] = true
		}
	}

	excluded := func(rel string, _ bool) bool {
		if c := s.files[rel]; c != nil && c.claim == certain {
			return c.secret || configuration[rel]
		}
		secret, _ := s.holdsCredentials(rel, plan.FileSet{Dir: ".", Pattern: everything})
		return secret || configuration[rel] || w.ignored[rel] || machinery(path.Base(rel))
	}
	maps.DeleteFunc(named, excluded)
	maps.DeleteFunc(others, func(rel string, _ bool) bool { return named[rel] || excluded(rel, true) })
	return w.carry(named, others, s)
}

func (w *Watch) carry(named, others map[string]bool, s *survey) ([]plan.File, error) {
	size, largest := w.measure(named)
	if size > generatedLimit {
		return nil, &diagnose.Problem{
			Summary: fmt.Sprintf("%s, which planning generated, is too large to save with the plan", largest),
			Details: []string{fmt.Sprintf("generated files come to %.1f MiB, and the limit is %d MiB", float64(size)/(1<<20), generatedLimit>>20)},
			Advice:  "Build the file in an earlier step, and give it to both the plan job and the apply job as an input.",
		}
	}
	if more, largest := w.measure(others); size+more <= generatedLimit {
		maps.Copy(named, others)
	} else {
		w.notices = append(w.notices, fmt.Sprintf(
			"Planning wrote %d files that the plan does not name, of which the largest is %s. They pass the limit of %d MiB, so the apply will not have them.",
			len(others), largest, generatedLimit>>20))
		maps.DeleteFunc(s.files, func(rel string, _ *candidate) bool { return others[rel] })
	}

	var files []plan.File
	for _, rel := range slices.Sorted(maps.Keys(named)) {
		f, err := w.load(rel)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

func (w *Watch) measure(files map[string]bool) (total int64, largest string) {
	most := int64(-1)
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		if info, ok := w.tree.regular(rel); ok {
			total += info.Size()
			if info.Size() > most {
				most, largest = info.Size(), rel
			}
		}
	}
	return total, largest
}

// search looks below dirs, nearest first, for files that planning wrote.
func (w *Watch) search(dirs []string) map[string]bool {
	found, visited := map[string]bool{}, map[string]bool{}
	dataDir := physical(w.module.dataDir())
	for entries := 0; len(dirs) > 0 && entries < mostSearched; dirs = dirs[1:] {
		dir := dirs[0]
		if visited[dir] || w.tree.abs(dir) == dataDir {
			continue
		}
		visited[dir] = true
		listing, _ := os.ReadDir(w.tree.abs(dir))
		entries += len(listing)
		for _, e := range listing {
			switch rel := path.Join(dir, e.Name()); {
			case machinery(e.Name()), byProduct().MatchString(e.Name()):
			case e.IsDir():
				dirs = append(dirs, rel)
			case e.Type().IsRegular() && w.written(w.tree.abs(rel)):
				found[rel] = true
			}
		}
	}
	return found
}
