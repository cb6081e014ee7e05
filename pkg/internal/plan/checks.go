package plan

import (
	"fmt"
	"slices"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
)

// Check returns an error to refuse a plan.
type Check func(Summary) error

// Checks are all that a plan must pass before it is saved or applied. Without any, an apply need not plan to a file.
type Checks []Check

// Run returns the first refusal.
func (checks Checks) Run(s Summary) error {
	for _, check := range checks {
		if err := check(s); err != nil {
			return err
		}
	}
	return nil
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
	return func(s Summary) error {
		var lost []string
		for _, c := range s.losses() {
			for _, address := range *c.addresses {
				lost = append(lost, fmt.Sprintf("%-7s  %s", c.verb, address))
			}
		}
		if len(lost) == 0 || s.IsDestroy {
			return nil
		}
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the plan would delete or replace %s, and %s", buildlog.Count(len(lost), "resource"), doubt.Summary),
			Details: slices.Concat(atMost(doubt.Details, mostLines), atMost(lost, mostLines)),
			Advice:  doubt.Advice,
		}
	}
}
