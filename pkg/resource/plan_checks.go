package resource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"terraform-resource/internal/files"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/plan"
)

// planChecks lists the check of `plan_checks`. It runs all the programs, so that one build reports all that they find.
func (s session) planChecks(change config.Change) plan.Checks {
	if len(change.PlanChecks) == 0 {
		return nil
	}
	runAll := func(ctx context.Context, p plan.Reviewed) error {
		planJSON, err := files.Open(p.JSONFile)
		if err != nil {
			return err
		}
		defer planJSON.Close()
		// The engine hides these values by itself, but a check may quote any of them.
		secrets, err := plan.Secrets(planJSON)
		if err != nil {
			return err
		}
		s.log.Secret(secrets...)

		var failed []checkRun
		for _, check := range change.PlanChecks {
			run, err := s.runCheck(ctx, check, planJSON)
			if err != nil {
				return err
			}
			p.Report(plan.NewCheckResult(s.log.Redact(check.Name), s.log.Redact(run.failure()), run.output))
			switch {
			case run.err == nil:
			case check.WarnOnly:
				s.log.Warnf("the check %q %s. It has `warn_only`, so the put goes on.", check.Name, run.failure())
			default:
				failed = append(failed, run)
			}
		}
		return s.refusalBy(failed)
	}
	return plan.Checks{runAll}
}

// checkRun is how one program of plan_checks ended.
type checkRun struct {
	name string
	// output is masked.
	output string
	// err is nil if the plan passed.
	err error
}

// started is false if the program is missing, or cannot be executed.
func (r checkRun) started() bool {
	_, exited := errors.AsType[*exec.ExitError](r.err)
	return r.err == nil || exited
}

// failure completes a sentence that starts with the check's name. It is empty if the plan passed.
func (r checkRun) failure() string {
	switch {
	case r.err == nil:
		return ""
	case r.started():
		return fmt.Sprintf("failed (%v)", r.err)
	}
	return fmt.Sprintf("could not start (%v)", r.err)
}

// runCheck runs one program and logs its output. An error is an abort or a failure of ours, which `warn_only` does not excuse.
func (s session) runCheck(ctx context.Context, check config.PlanCheck, planJSON *files.Sized) (checkRun, error) {
	defer s.log.Phase(fmt.Sprintf("Check %q", check.Name))()
	// Each program gets a copy, so that none can alter what the next one sees or what is saved.
	path := s.tools.Disk.Path("plan.json")
	defer os.Remove(path)
	if err := files.Copy(path, files.Private, io.NewSectionReader(planJSON, 0, planJSON.Size())); err != nil {
		return checkRun{}, err
	}
	stdin, err := os.Open(path)
	if err != nil {
		return checkRun{}, err
	}
	defer stdin.Close()

	var output buildlog.Excerpt
	err = engine.Program{
		Argv: check.Run, Dir: s.buildDir, Env: s.tools.Env.Set("PLAN_JSON", path),
		Stdin: stdin, Output: &output, TempDir: s.tools.Disk.TempDir,
	}.Run(ctx)
	run := checkRun{name: check.Name, output: output.Text(s.log), err: err}
	if run.output != "" {
		s.log.Printf("%s", run.output)
	}
	return run, context.Cause(ctx)
}

// refusalBy returns nil if no check failed.
func (s session) refusalBy(failed []checkRun) error {
	if len(failed) == 0 {
		return nil
	}
	problem := &diagnose.Problem{Summary: fmt.Sprintf("the plan for %q did not pass %d of `plan_checks`", s.label, len(failed))}
	var ofFailed, ofMissing string
	for _, run := range failed {
		problem.Details = append(problem.Details, fmt.Sprintf("%q %s", run.name, run.failure()))
		if run.started() {
			ofFailed = "Mend what the check's output reports above. With `warn_only: true`, a check only warns."
		} else {
			ofMissing = "A check's program must be executable, and in the resource's image or in an input; see docs/policy.md.\n" + config.MountedInputs(s.buildDir)
		}
	}
	problem.Advice = joinLines(ofFailed, ofMissing)
	return problem
}
