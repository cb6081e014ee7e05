package plan

import (
	"context"
	"fmt"
	"slices"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
)

// Reviewed is a plan as a check sees it.
type Reviewed struct {
	Summary Summary
	// JSONFile is the path of the engine's JSON form of the plan, which holds secrets in clear.
	JSONFile string
	// Report keeps a result for the plan's reviewers. Checks.Run provides it.
	Report func(CheckResult)
}

// CheckResult is what reviewers see of one of plan_checks. It holds no secret.
type CheckResult struct {
	Name string `json:"name"`
	// Failure completes a sentence that starts with the name. It is empty if the plan passed.
	Failure string `json:"failure,omitempty"`
	Output  string `json:"output,omitempty"`
}

// NewCheckResult takes texts that are masked already. Of the output it keeps just more than Markdown can show.
func NewCheckResult(name, failure, output string) CheckResult {
	return CheckResult{Name: name, Failure: failure, Output: prefix(output, checksLimit)}
}

// Check returns an error to refuse a plan.
type Check func(ctx context.Context, p Reviewed) error

// OnSummary makes a Check of a function that needs nothing but the summary.
func OnSummary(check func(Summary) error) Check {
	return func(_ context.Context, p Reviewed) error { return check(p.Summary) }
}

// Checks are all that a plan must pass before it is saved or applied. Without any, an apply need not plan to a file.
type Checks []Check

// Run returns what the checks have reported, and the first refusal.
func (checks Checks) Run(ctx context.Context, p Reviewed) ([]CheckResult, error) {
	var results []CheckResult
	p.Report = func(result CheckResult) { results = append(results, result) }
	for _, check := range checks {
		if err := check(ctx, p); err != nil {
			return results, err
		}
	}
	return results, nil
}

// NoLossFromDifferences is for a put with values that the predecessor read otherwise. Each difference describes one.
func NoLossFromDifferences(differences []string) Check {
	return noLoss(diagnose.Problem{
		Summary: "ljfranklin/terraform-resource read " + buildlog.Count(len(differences), "value") + " differently",
		Details: differences,
		Advice: "The change may come from the reading alone. Put each of these values or keys in quotes:\n" +
			"spelt as the plan above shows the old one, to keep the resources, or as it is typed, to accept the change.",
	})
}

// NoLossWhileUnread is for a module with .tofu files that the engine leaves out.
func NoLossWhileUnread(files []string) Check {
	return noLoss(diagnose.Problem{
		Summary: "this engine does not read " + buildlog.Count(len(files), "file") + " of the module",
		Details: files,
		Advice:  "If the module is for OpenTofu 1.8 or later, set `engine: opentofu`. To go on without these files, set `engine: terraform`.",
	})
}

// noLoss lets only a destroy delete or replace anything, since doubt may be what causes that.
func noLoss(doubt diagnose.Problem) Check {
	check := func(lost losses) error {
		var lines []string
		for _, c := range lost.categories {
			for _, address := range *c.addresses {
				lines = append(lines, fmt.Sprintf("%-7s  %s", c.verb, address))
			}
		}
		if len(lines) == 0 {
			return nil
		}
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the plan %s %s, and %s", lost.phrase, buildlog.Count(len(lines), "resource"), doubt.Summary),
			Details: slices.Concat(atMost(doubt.Details, mostLines), atMost(lines, mostLines)),
			Advice:  doubt.Advice + lost.caveat,
		}
	}
	return OnSummary(func(s Summary) error {
		if s.IsDestroy {
			return nil
		}
		return s.refuseLosses(check)
	})
}
