package diagnose

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Aborted is the summary of a step that was told to stop.
const Aborted = "the step was aborted"

// Explain makes one problem of everything that went wrong in a step. The
// first cause gives the summary, and each later one adds a line and its advice.
func Explain(err error, aborted bool, s Situation) *Problem {
	var problems []*Problem
	if aborted {
		problems = append(problems, &Problem{Summary: Aborted})
	}
	for _, cause := range causes(err) {
		// What an abort brings about needs no explanation of its own.
		failure, isFailure := cause.(*Failure)           //nolint:errorlint // causes has unwrapped it
		switch problem, isProblem := cause.(*Problem); { //nolint:errorlint // likewise
		case isProblem:
			problems = append(problems, problem)
		case aborted:
		case isFailure:
			problems = append(problems, failure.Explain(s))
		case errors.Is(cause, context.Canceled):
			problems = append(problems, &Problem{Summary: Aborted})
		default:
			problems = append(problems, &Problem{Summary: cause.Error()})
		}
	}

	whole := *problems[0]
	whole.Err = err
	for _, next := range problems[1:] {
		whole.Details = slices.Concat(whole.Details, []string{"and " + next.Summary}, next.Details)
		if next.Effect != "" {
			whole.Effect = next.Effect
		}
		if !strings.Contains(whole.Advice, next.Advice) {
			whole.Advice = strings.TrimSpace(whole.Advice + "\n" + next.Advice)
		}
	}
	return &whole
}

// causes splits joined errors, and stops at the outermost explanation of each.
func causes(err error) []error {
	switch typed := err.(type) { //nolint:errorlint // the outermost one is wanted
	case *Problem, *Failure:
	case interface{ Unwrap() []error }:
		var all []error
		for _, inner := range typed.Unwrap() {
			all = append(all, causes(inner)...)
		}
		return all
	case interface{ Unwrap() error }:
		_, problem := errors.AsType[*Problem](err)
		if problem || len(Failures(err)) > 0 {
			return causes(typed.Unwrap())
		}
	}
	return []error{err}
}
