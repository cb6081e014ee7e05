package engine

import "syscall"

// childAttributes matches terraform-exec: a group of its own, and no life after ours.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
