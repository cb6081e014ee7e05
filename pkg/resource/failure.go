package resource

import (
	"context"
	"errors"
	"os"
	"strings"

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

// keepTrace writes a crash where it outlives the step. Without room for it, the log has its start.
func (s step) keepTrace(output string) string {
	file, err := os.CreateTemp("", "terraform-resource-crash-*.log")
	if err != nil {
		return ""
	}
	defer file.Close()
	if _, err := file.WriteString(s.log.Redact(output)); err != nil {
		return ""
	}
	return file.Name()
}

// fail ends the log with the problem, and returns it as an error that holds no secret.
func (s step) fail(problem *diagnose.Problem) error {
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
