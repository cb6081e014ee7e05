package concourse

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"
)

// Release is the version of this program. The Makefile sets it.
var Release = "dev"

// Handler serves a request. It explains its own failure in the log.
type Handler[Request, Answer any] func(ctx context.Context, request Request, dir string, log io.Writer) (Answer, error)

// Program is one of the three executables.
type Program[Request, Answer any] struct {
	Name    string
	Purpose string
	// Directory describes the one argument; it is empty if there is none.
	Directory string
	// Example is a request, for the usage text.
	Example string
	Handle  Handler[Request, Answer]
}

// Run serves one request and returns the exit status.
func (p Program[Request, Answer]) Run(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	switch {
	case slices.Contains(args, "--version"):
		fmt.Fprintf(stdout, "terraform-resource %s %s\n", p.Name, Release)
		return 0
	case slices.Contains(args, "--help"), slices.Contains(args, "-h"):
		fmt.Fprint(stdout, p.usage())
		return 0
	case slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }):
		// It is not quoted, since it may be a credential meant for the engine.
		fmt.Fprintf(stderr, "%s\nError: unknown flag; settings go in the request\n", p.usage())
		return 2
	case term.IsTerminal(int(stdin.Fd())):
		fmt.Fprintf(stderr, "%s\nError: stdin is a terminal; pipe a request in\n", p.usage())
		return 2
	case p.Directory != "" && len(args) != 1:
		fmt.Fprintf(stderr, "%s\nError: expected one argument, %s\n", p.usage(), p.Directory)
		return 2
	}

	request, err := readRequest[Request](stdin)
	if err != nil {
		fmt.Fprintf(stderr, "Error: %v\n", err)
		return 1
	}

	// The handlers stay until the process ends: Guardian repeats its SIGTERM
	// every second, and a closed log must not end a put that has state to save.
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	dir := ""
	if p.Directory != "" {
		dir = args[0]
	}
	answer, err := p.Handle(ctx, request, dir, stderr)
	if err != nil {
		return 1
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(answer); err != nil {
		fmt.Fprintf(stderr, "Error: cannot write the response: %v\n", err)
		return 1
	}
	return 0
}

func (p Program[Request, Answer]) usage() string {
	command := p.Name
	argument := ""
	if p.Directory != "" {
		command += " DIRECTORY"
		argument = "DIRECTORY is " + p.Directory + ".\n"
	}
	return fmt.Sprintf(`Usage: %[1]s < request.json

%[2]s
%[3]s
This is part of a Concourse resource type for Terraform and OpenTofu. It reads
one JSON request on stdin, answers on stdout and logs to stderr. A request:

  %[4]s

Flags: --help, --version. The keys are listed in docs/reference.md.
`, command, p.Purpose, argument, p.Example)
}
