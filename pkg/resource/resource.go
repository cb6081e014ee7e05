// Package resource is a Concourse resource type for Terraform and OpenTofu.
// Check, Get and Put are its three steps, and the only code that knows the
// order in which things happen.
//
// Each step writes its progress to log, with secrets masked. A step that fails
// explains why as the last thing in the log, and returns the same text as its
// error. errors.Is finds the cause inside it, such as context.Canceled.
// Cancelling the context is an abort: a put then has ten seconds to stop the
// engine and save its state.
//
// A step makes one call to log's Write at a time, and waits for it. After an
// abort it waits only as long as those ten seconds allow, so it may return
// while a last call is still blocked.
//
// The steps leave the caller's environment and working directory alone. The
// three Run functions are whole programs: they handle signals, and export the
// cloud credentials in `env` for the vendors' libraries.
package resource

import (
	"context"
	"io"
	"os"

	"terraform-resource/pkg/internal/concourse"
)

const exampleSource = `"source": {"backend_type": "s3", "backend_config": {...}, "env_name": "staging"}`

// RunCheck is the program /opt/resource/check. It returns the exit status.
func RunCheck(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	return concourse.Program[Request, []Version]{
		Name:    "check",
		Purpose: "Reports the current version of an environment's state.",
		Example: "{" + exampleSource + "}",
		Handle: asProgram(func(ctx context.Context, request Request, _ string, log io.Writer) ([]Version, error) {
			return Check(ctx, request, log)
		}),
	}.Run(args, stdin, stdout, stderr)
}

// RunIn is the program /opt/resource/in. It returns the exit status.
func RunIn(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	return concourse.Program[Request, Response]{
		Name:      "in",
		Purpose:   "Writes an environment's outputs, or a saved plan, as files.",
		Directory: "the directory to write them to",
		Example:   "{" + exampleSource + `, "version": {"env_name": "staging", "serial": "1"}}`,
		Handle:    asProgram(Get),
	}.Run(args, stdin, stdout, stderr)
}

// RunOut is the program /opt/resource/out. It returns the exit status.
func RunOut(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	return concourse.Program[Request, Response]{
		Name:      "out",
		Purpose:   "Plans, applies or destroys an environment.",
		Directory: "the build directory, where paths in params start",
		Example:   "{" + exampleSource + `, "params": {"terraform_source": "repo/terraform"}}`,
		Handle:    asProgram(Put),
	}.Run(args, stdin, stdout, stderr)
}

// ownsProcess is the key of a context value. It is set if the step is the whole program, and so may change its environment.
type ownsProcess struct{}

func asProgram[Answer any](step concourse.Handler[Request, Answer]) concourse.Handler[Request, Answer] {
	return func(ctx context.Context, request Request, dir string, log io.Writer) (Answer, error) {
		tuneCollector()
		return step(context.WithValue(ctx, ownsProcess{}, true), request, dir, log)
	}
}
