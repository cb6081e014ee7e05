// Command launch runs a program and writes what it cost to file descriptor 3:
// wall and CPU nanoseconds, the peak KiB of its largest process, and, with
// BENCH_WATCH, the peak KiB and CPU nanoseconds of the program's own process.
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

	"golang.org/x/sys/unix"
)

func main() {
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	watched := make(chan ownCost, 1)
	if os.Getenv("BENCH_WATCH") != "" {
		go func() { watched <- watch(cmd.Process.Pid) }()
	} else {
		watched <- ownCost{}
	}
	err := cmd.Wait()
	wall := time.Since(start)
	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if err != nil || !ok {
		os.Exit(1)
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	own := <-watched
	fmt.Fprintln(os.NewFile(3, "report"), wall.Nanoseconds(), cpu.Nanoseconds(), usage.Maxrss, own.peak, own.cpu.Nano())
}

type ownCost struct {
	peak int64
	cpu  unix.Timespec
}

// watch follows a process until it is gone. The kernel's totals would include its children.
func watch(pid int) (own ownCost) {
	// This is how clock_getcpuclockid(3) names a process's CPU clock on Linux.
	clock := int32(^pid<<3 | 2)
	for ; ; time.Sleep(200 * time.Microsecond) {
		_ = unix.ClockGettime(clock, &own.cpu) // once the process is gone, the last reading stands
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
		if _, err := fmt.Sscan(string(rest), &own.peak); err != nil {
			return own
		}
	}
}
