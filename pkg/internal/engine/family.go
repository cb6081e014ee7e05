package engine

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"terraform-resource/internal/lazy"
)

// familyVariable marks the environment of one run. terraform-exec does not
// tell the engine's pid, and providers and provisioners inherit the mark even
// after their parent has died.
const familyVariable = "TF_RESOURCE_RUN"

// stateVariable tells which state a run works on.
const stateVariable = "TF_RESOURCE_STATE"

// Identify notes in env which state the runs are about, so that puts that share a host can tell each other's locks apart.
func Identify(env, location map[string]string, name string) {
	env[stateVariable] = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, location, name)))
}

// family is the processes of one step, or of one run within it. It is empty where there is no /proc.
type family string

func (s Setup) family() family { return family(fmt.Sprintf("%.8x-", sha256.Sum256([]byte(s.TempDir)))) }

func (f family) run(start time.Time) family { return family(fmt.Sprintf("%s%d.", f, start.UnixNano())) }

// EndProcesses kills whatever the step's runs have left behind.
func (s Setup) EndProcesses() { s.family().kill(everyone) }

var runMark = lazy.Regexp(familyVariable + `=([0-9a-f]+-)(\d+)\.`)

// hasRival reports whether another step's run on the same state has been going since before a given time.
func (f family) hasRival(state string, since time.Time) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		environ, _ := os.ReadFile(file) // the process may have ended
		mark := runMark().FindSubmatch(environ)
		if mark == nil || family(mark[1]) == f || !bytes.Contains(environ, []byte(stateVariable+"="+state+"\x00")) {
			continue
		}
		if start, _ := strconv.ParseInt(string(mark[2]), 10, 64); start <= since.UnixNano() {
			return true
		}
	}
	return false
}

type process struct {
	pid, parent int
	executable  string
}

func (f family) members() []process {
	entries, _ := os.ReadDir("/proc")
	mark := []byte(familyVariable + "=" + string(f))
	var members []process
	children := map[int][]process{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// A process may end at any point here; it then matches nothing.
		dir := "/proc/" + entry.Name()
		p := process{pid: pid}
		stat, _ := os.ReadFile(dir + "/stat")
		var state string
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.parent); err != nil || state == "Z" {
			continue
		}
		p.executable, _ = os.Readlink(dir + "/exe")
		if environ, _ := os.ReadFile(dir + "/environ"); bytes.Contains(environ, mark) {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ { // and those that cleared their environment
		members = append(members, children[members[i].pid]...)
	}
	return members
}

// engineOf finds the process that we started. When we are pid 1, orphans
// become our children too, but only the engine leads a process group and is the oldest.
func engineOf(members []process) (process, bool) {
	var found process
	for _, p := range members {
		if group, _ := syscall.Getpgid(p.pid); p.parent == os.Getpid() && group == p.pid && (found.pid == 0 || p.pid < found.pid) {
			found = p
		}
	}
	return found, found.pid != 0
}

func (f family) signalEngine(signal syscall.Signal) bool {
	engine, ok := engineOf(f.members())
	return ok && syscall.Kill(engine.pid, signal) == nil
}

func (p process) rank(engine process) int {
	if p.executable == engine.executable {
		return 0
	}
	return 1
}

type victims bool

const (
	everyone     victims = true
	childrenOnly victims = false
)

func (f family) kill(who victims) {
	// More than once, since a process can fork between the look and the kill.
	for range 3 {
		members := f.members()
		engine, _ := engineOf(members)
		killed := false
		// The engine first, so that it has no time to react to a child's death.
		slices.SortFunc(members, func(a, b process) int { return cmp.Compare(a.rank(engine), b.rank(engine)) })
		for _, p := range members {
			// An old engine is two processes of one executable.
			if who == everyone || p.executable != engine.executable {
				killed = syscall.Kill(p.pid, syscall.SIGKILL) == nil || killed
			}
		}
		if !killed {
			return
		}
	}
}
