package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"terraform-resource/test/harness"
)

type process struct {
	pid, parent      int
	command, environ string
}

func processes() (alive []process) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		var p process
		var state string
		stat, _ := os.ReadFile(dir + "/stat")
		if _, err := fmt.Sscan(filepath.Base(dir)+string(stat[bytes.LastIndexByte(stat, ')')+1:]), &p.pid, &state, &p.parent); err == nil && state != "Z" {
			command, _ := os.ReadFile(dir + "/cmdline")
			environ, _ := os.ReadFile(dir + "/environ")
			p.command, p.environ = strings.ReplaceAll(string(command), "\x00", " "), string(environ)
			alive = append(alive, p)
		}
	}
	return alive
}

// signalBelow signals those descendants of a put whose command line holds text. It returns how many there were.
func signalBelow(run *harness.Run, text string, signal syscall.Signal) (n int) {
	alive := processes()
	for parents := []int{run.Cmd.Process.Pid}; len(parents) > 0; parents = parents[1:] {
		for _, p := range alive {
			if p.parent == parents[0] {
				parents = append(parents, p.pid)
				if strings.Contains(p.command, text) && syscall.Kill(p.pid, signal) == nil {
					n++
				}
			}
		}
	}
	return n
}

// survivors are the processes that a put has left. Each put has a temporary directory of its own.
func survivors(run *harness.Run) (left []process) {
	for _, p := range processes() {
		if strings.Contains(p.environ, "TMPDIR="+run.TempDir+"\x00") {
			left = append(left, p)
		}
	}
	return left
}

// runtime is how a worker stops a step.
type runtime string

const (
	containerd runtime = "containerd" // SIGTERM to our process, once
	guardian   runtime = "guardian"   // SIGTERM to every process, once a second
)

// abort is stop, and demands a verdict that says so.
func (w *world) abort(run *harness.Run, how runtime, meanwhile ...func()) *harness.Result {
	w.T.Helper()
	return w.stop(run, how, meanwhile...).Fails("^Error: the step was aborted")
}

// stop stops a put as Concourse does, and demands that it ends by itself and leaves no process.
// meanwhile runs after the first signal. The result's Took counts from that signal.
func (w *world) stop(run *harness.Run, how runtime, meanwhile ...func()) *harness.Result {
	w.T.Helper()
	signal := func() {
		if run.Cmd.Process.Signal(syscall.SIGTERM) == nil && how == guardian {
			signalBelow(run, "", syscall.SIGTERM)
		}
	}
	// Beside the rest of the suite, a put may have to wait for a core just to exit.
	limit := 15 * time.Second
	if *all {
		limit = 10 * time.Second
	}
	start, ended := time.Now(), make(chan struct{})
	defer close(ended)
	signal()
	go func() {
		for tick, kill := time.Tick(time.Second), time.After(limit); ; {
			select {
			case <-ended:
				return
			case <-kill:
				_ = run.Cmd.Process.Kill()
			case <-tick:
				if how == guardian {
					signal()
				}
			}
		}
	}()
	for _, do := range meanwhile {
		do()
	}
	result := run.Wait()
	result.Took = time.Since(start)
	w.endedCleanly(run, result)
	return result
}

// wait is run.Wait for a step that must give up by itself. One that would wait for ever fails the test.
func (w *world) wait(run *harness.Run) *harness.Result {
	w.T.Helper()
	defer time.AfterFunc(time.Minute, func() { _ = run.Cmd.Process.Kill() }).Stop()
	result := run.Wait()
	w.endedCleanly(run, result)
	return result
}

// endedCleanly demands that a step was not killed, and has left no process.
func (w *world) endedCleanly(run *harness.Run, result *harness.Result) {
	w.T.Helper()
	// A process that has been killed takes a moment to go.
	left := survivors(run)
	for deadline := time.Now().Add(5 * time.Second); len(left) > 0 && time.Now().Before(deadline); left = survivors(run) {
		time.Sleep(50 * time.Millisecond)
	}
	for _, p := range left {
		_ = syscall.Kill(p.pid, syscall.SIGKILL)
	}
	if len(left) > 0 {
		w.T.Fatalf("%d processes have survived, among them %s:\n%s", len(left), left[0].command, result.Log)
	}
	if !run.Cmd.ProcessState.Exited() {
		w.T.Fatalf("it did not end by itself:\n%s", result.Log)
	}
}
