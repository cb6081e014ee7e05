package diagnose

import (
	"fmt"
	"syscall"
)

// Failure is an engine run that did not succeed.
type Failure struct {
	// Engine is a name and, if known, a version: "Terraform 1.5.7".
	Engine string
	// Command is what ran: "apply", "state pull".
	Command string
	// Output is the engine's stderr, without colour.
	Output string
	// Structured holds the errors of a run with -json, which come on stdout and can be told apart for certain.
	Structured []Diagnostic
	Status     int
	// Signal is set if a signal ended the engine.
	Signal syscall.Signal
	// Interrupted is set if the engine was asked to stop, by anyone.
	Interrupted bool
	// Began is set if the engine started to change a resource.
	Began bool
	// Unfinished lists the addresses that it began to change and did not finish.
	Unfinished []string
}

func (f *Failure) Error() string { return fmt.Sprintf("%s failed during %s", f.Engine, f.Command) }

// Stderr returns Output.
func (f *Failure) Stderr() string { return f.Output }

// Failures returns every engine failure inside err, in order.
func Failures(err error) []*Failure {
	switch err := err.(type) { //nolint:errorlint // this is the walk that errors.As would stop early
	case *Failure:
		return []*Failure{err}
	case interface{ Unwrap() error }:
		return Failures(err.Unwrap())
	case interface{ Unwrap() []error }:
		var all []*Failure
		for _, inner := range err.Unwrap() {
			all = append(all, Failures(inner)...)
		}
		return all
	}
	return nil
}

// KindOf classifies the first engine failure inside err.
func KindOf(err error) Kind {
	if all := Failures(err); len(all) > 0 {
		return all[0].Kind()
	}
	return Unrecognised
}
