package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/environ"
)

// markVariable marks the environment of one run. terraform-exec does not tell
// the engine's pid, and providers and provisioners inherit the mark even after
// their parent has died.
const markVariable = "TF_RESOURCE_RUN"

// stateVariable tells which state a run works on.
const stateVariable = "TF_RESOURCE_STATE"

// Identify notes in env which state the runs are about, so that puts that share a host can tell each other's locks apart.
func Identify(env environ.Environ, location map[string]string, name string) environ.Environ {
	return env.Set(stateVariable, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, location, name))))
}

// processes are those whose mark starts with this text: the processes of one
// step, or of one run within it. There are none where there is no /proc.
type processes string

func processesOfStep(tempDir string) processes {
	return processes(fmt.Sprintf("%.8x-", sha256.Sum256([]byte(tempDir))))
}

func (ps processes) ofRun(start time.Time) processes {
	return processes(fmt.Sprintf("%s%d.", ps, start.UnixNano()))
}

// EndProcesses kills whatever the runs of the step with this temporary directory have left behind.
func EndProcesses(tempDir string) { processesOfStep(tempDir).killAll() }

var runMark = lazy.Regexp(markVariable + `=([0-9a-f]+-)(\d+)\.`)

// hasRival reports whether another step's run on the same state has been going since before a given time.
func (ps processes) hasRival(state string, since time.Time) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		variables, _ := os.ReadFile(file) // the process may have ended
		mark := runMark().FindSubmatch(variables)
		if mark == nil || processes(mark[1]) == ps || !bytes.Contains(variables, []byte(stateVariable+"="+state+"\x00")) {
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

func (ps processes) members() []process {
	entries, _ := os.ReadDir("/proc")
	mark := []byte(markVariable + "=" + string(ps))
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
		if variables, _ := os.ReadFile(dir + "/environ"); bytes.Contains(variables, mark) {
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

func (ps processes) signalEngine(signal syscall.Signal) bool {
	engine, ok := engineOf(ps.members())
	return ok && syscall.Kill(engine.pid, signal) == nil
}

func (ps processes) killAll() {
	ps.kill(func(process, process) bool { return true })
}

// killChildren spares the engine, which in old releases is two processes of one executable.
func (ps processes) killChildren() {
	ps.kill(func(p, engine process) bool { return p.executable != engine.executable })
}

func (ps processes) kill(chosen func(p, engine process) bool) {
	// More than once, since a process can fork between the look and the kill.
	for range 3 {
		members := ps.members()
		engine, _ := engineOf(members)
		// The engine goes first, so that it has no time to react to a child's death.
		engines := slices.DeleteFunc(slices.Clone(members), func(p process) bool { return p.executable != engine.executable })
		killed := false
		for _, p := range append(engines, members...) {
			if chosen(p, engine) && syscall.Kill(p.pid, syscall.SIGKILL) == nil {
				killed = true
			}
		}
		if !killed {
			return
		}
	}
}
