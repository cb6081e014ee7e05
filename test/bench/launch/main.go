// Command launch runs a program and writes what it cost to file descriptor 3:
// wall and CPU nanoseconds, the peak KiB of its largest process, and its own.
//
// It is a program apart because Linux counts a parent's memory towards the
// peak of the child that it starts, and the benchmark holds large states.
package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func main() {
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	own := make(chan int64, 1)
	if os.Getenv("BENCH_WATCH_MEMORY") != "" {
		go func() { own <- ownPeak(cmd.Process.Pid) }()
	} else {
		own <- 0
	}
	err := cmd.Wait()
	wall := time.Since(start)
	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if err != nil || !ok {
		os.Exit(1)
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	fmt.Fprintln(os.NewFile(3, "report"), wall.Nanoseconds(), cpu.Nanoseconds(), usage.Maxrss, <-own)
}

// ownPeak follows a process's high-water mark until the process is gone. The kernel's total would include its children.
func ownPeak(pid int) (peak int64) {
	for ; ; time.Sleep(200 * time.Microsecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
		if _, err := fmt.Sscan(string(rest), &peak); err != nil {
			return peak
		}
	}
}
