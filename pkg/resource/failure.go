package resource

import (
	"context"
	"errors"
	"strings"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
)

// explain shows the engine's own errors, and returns what to say about err.
// After an abort it also ends whatever the engines have left running.
func (s step) explain(ctx context.Context, err error, situation diagnose.Situation) *diagnose.Problem {
	aborted := ctx.Err() != nil
	if aborted && s.tools.Disk != nil {
		engine.EndProcesses(s.tools.Disk.TempDir)
	}
	for _, failure := range diagnose.Failures(err) {
		if text := failure.ForLog(); text != "" {
			stream := s.log.Stream()
			for line := range strings.SplitSeq(text+"\n", "\n") {
				stream.Line(line)
			}
			stream.Close()
		}
		if situation.TraceFile == "" && failure.HasTrace() {
			situation.TraceFile = s.keepTrace(failure.Output)
		}
	}
	problem := diagnose.Explain(err, aborted, situation)
	problem.Err = errors.Join(err, ctx.Err())
	return problem
}

// keepTrace writes a crash where it outlives the step, and returns the file's path.
// The path is empty if there is no room, and the log then has the start of the crash.
func (s step) keepTrace(output string) string {
	path, _ := files.WriteTemp("", "terraform-resource-crash-*.log", []byte(s.log.Redact(output)))
	return path
}

// fail ends the log with the problem, and returns it as an error that holds no secret.
func (s step) fail(problem *diagnose.Problem) error {
	problem = s.withTokenHints(*problem)
	overflow, verdict := problem.Verdict()
	if overflow != "" {
		s.log.Printf("%s\n", overflow)
	}
	s.log.Failure(verdict)
	return &stepError{text: s.log.Redact(problem.Error()), cause: problem}
}

// stepError lets errors.Is see its cause. It does not unwrap to it, because the cause's own text is not masked.
type stepError struct {
	text  string
	cause error
}

func (e *stepError) Error() string { return e.text }

func (e *stepError) Is(target error) bool { return errors.Is(e.cause, target) }
