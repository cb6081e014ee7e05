// Package resource is a Concourse resource type for Terraform and OpenTofu.
// Check, Get and Put are its three steps, and the only code that knows the
// order in which things happen.
//
// Each step writes its progress to log, with secrets masked. A step that fails
// explains why as the last thing in the log, and returns the same text as its
// error. Cancelling the context is an abort: a put then has ten seconds to
// stop the engine and save its state.
//
// A step makes one call to log's Write at a time, and waits for it. After an
// abort it waits only as long as those ten seconds allow, so it may return
// while a last call is still blocked.
//
// Check, Get and Put never change the environment of the process. If the
// request's `env` changes a variable that a cloud's library reads, such as
// AWS_PROFILE, they read the state through the engine, which is slower.
// RunCheck, RunIn and RunOut are whole programs, and do set those variables.
package resource

import (
	"context"
	"io"
	"os"

	"terraform-resource/pkg/internal/concourse"
)

// The types of Concourse's protocol. The keys of Source and Params are listed in docs/reference.md.
type (
	// Request is the JSON that Concourse sends: source, params and version.
	Request = concourse.Request
	// Version names one state of an environment, a saved plan, or a destroy.
	Version = concourse.Version
	// Response is the answer of Get and Put.
	Response = concourse.Response
	// Field is one entry of a Response's metadata.
	Field = concourse.Field
)

const exampleSource = `"source": {"backend_type": "s3", "backend_config": {...}, "env_name": "staging"}`

// exportKey marks the context of a step that has the process to itself.
type exportKey struct{}

func exporting(ctx context.Context) context.Context { return context.WithValue(ctx, exportKey{}, true) }

// RunCheck is the program /opt/resource/check. It returns the exit status.
func RunCheck(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	return concourse.Program[[]Version]{
		Name:    "check",
		Purpose: "Reports the current version of an environment's state.",
		Example: "{" + exampleSource + "}",
		Handle: func(ctx context.Context, request Request, _ string, log io.Writer) ([]Version, error) {
			return Check(exporting(ctx), request, log)
		},
	}.Run(args, stdin, stdout, stderr)
}

// RunIn is the program /opt/resource/in. It returns the exit status.
func RunIn(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	return concourse.Program[Response]{
		Name:      "in",
		Purpose:   "Writes an environment's outputs, or a saved plan, as files.",
		Directory: "the directory to write them to",
		Example:   "{" + exampleSource + `, "version": {"env_name": "staging", "serial": "1"}}`,
		Handle: func(ctx context.Context, request Request, dir string, log io.Writer) (Response, error) {
			return Get(exporting(ctx), request, dir, log)
		},
	}.Run(args, stdin, stdout, stderr)
}

// RunOut is the program /opt/resource/out. It returns the exit status.
func RunOut(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	return concourse.Program[Response]{
		Name:      "out",
		Purpose:   "Plans, applies or destroys an environment.",
		Directory: "the build directory, where paths in params start",
		Example:   "{" + exampleSource + `, "params": {"terraform_source": "repo/terraform"}}`,
		Handle: func(ctx context.Context, request Request, dir string, log io.Writer) (Response, error) {
			return Put(exporting(ctx), request, dir, log)
		},
	}.Run(args, stdin, stdout, stderr)
}
