package resource

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

// explain shows the engine's own errors, and returns what to say about err.
func (s *step) explain(ctx context.Context, err error) *diagnose.Problem {
	situation := diagnose.Situation{EnvName: s.name, Providers: s.installedProviders(), SavedPlan: s.PlanRun}
	for _, failure := range diagnose.Failures(err) {
		if text := failure.ForLog(); text != "" {
			stream := s.log.Stream()
			for line := range strings.SplitSeq(text+"\n", "\n") {
				stream.Line(line)
			}
			stream.Close()
		}
		if situation.TraceFile == "" && strings.Contains(failure.Output, "\ngoroutine ") {
			situation.TraceFile = s.keepTrace(failure.Output)
		}
	}
	return diagnose.Explain(err, ctx.Err() != nil, situation)
}

// keepTrace writes a crash where it outlives the step. Without room for it, the log has its start.
func (s *step) keepTrace(output string) string {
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

// installedProviders maps the type of each provider that init installed to its version.
func (s *step) installedProviders() map[string]string {
	versions := map[string]string{}
	for _, e := range s.engines {
		// providers/ since Terraform 0.14, plugins/ before: HOST/NAMESPACE/TYPE/VERSION.
		dirs, _ := filepath.Glob(filepath.Join(e.DataDir(), "p*s", "*", "*", "*", "*"))
		for _, dir := range dirs {
			versions[filepath.Base(filepath.Dir(dir))] = filepath.Base(dir)
		}
	}
	return versions
}

// fail ends the log with the problem, and returns it as an error that holds no secret.
func (s *step) fail(problem *diagnose.Problem) error {
	overflow, verdict := problem.Verdict()
	if overflow != "" {
		s.log.Printf("%s\n", overflow)
	}
	s.log.Failure(verdict)
	return errors.New(s.log.Redact(problem.Error()))
}
