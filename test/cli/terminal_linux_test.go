package cli

import (
	"fmt"
	"os"
	"testing"

	"terraform-resource/test/harness"

	"golang.org/x/sys/unix"
)

// terminal returns a pseudo-terminal at which nobody types.
func terminal(t *testing.T) *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	t.Cleanup(func() { keyboard.Close() })
	harness.Must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	harness.Must(t, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	t.Cleanup(func() { tty.Close() })
	return tty
}

func TestStartedFromATerminal(t *testing.T) {
	for _, program := range programs {
		for _, args := range [][]string{nil, {t.TempDir()}} {
			stdout, stderr := run(t, terminal(t), 2, program, args...)
			harness.Matches(t, stdout, `^$`)
			harness.Matches(t, stderr, `(?s)^Usage: `+program+` .*\nError: stdin is a terminal; pipe a request in\n$`)
		}
		stdout, _ := run(t, terminal(t), 0, program, "--version")
		harness.Matches(t, stdout, `^terraform-resource `)
	}
}
