package resource

import (
	"strings"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/plan"
)

// checks lists what a fresh plan must pass, in order.
func (s session) checks(change config.Change, p prepared) plan.Checks {
	var checks plan.Checks
	// These two find the likely cause of a deletion that nobody meant, so they come before the limits.
	// A destroy is meant to delete and a refresh cannot, so neither need plan first for their sake.
	if change.Action == config.ActionApply && len(p.dir.Unread) > 0 {
		checks = append(checks, plan.NoLossWhileUnread(p.dir.Unread))
	}
	if change.Action == config.ActionApply && len(p.variables.Differences) > 0 {
		checks = append(checks, plan.NoLossFromDifferences(p.variables.Differences))
	}
	return append(checks, s.guardChecks(change)...)
}

func guardsOf(change config.Change) plan.Guards {
	return plan.Guards{Protect: change.Protect, MaxDestroy: change.MaxDestroy}
}

// guardChecks lists the checks that the pipeline asks for, which hold for saved plans too.
func (s session) guardChecks(change config.Change) plan.Checks {
	return append(s.lossLimits(change), s.planChecks(change)...)
}

// lossLimits lists the checks of `protect` and `max_destroy`.
func (s session) lossLimits(change config.Change) plan.Checks {
	guards := guardsOf(change)
	if !guards.Active() {
		return nil
	}
	warnOfIdleEntries := func(summary plan.Summary) error {
		for _, entry := range guards.Idle(summary) {
			s.log.Warnf("`protect` has the entry %s, which covers nothing in the state or the plan. "+
				"Check its spelling; the address of a resource in a module starts with `module.NAME.`", entry)
		}
		return nil
	}
	return plan.Checks{plan.OnSummary(warnOfIdleEntries), plan.OnSummary(guards.Check)}
}

func (s session) warnOfDroppedProtection(change config.Change) {
	dropped := guardsOf(change).Unprotected(s.config.SourceProtect())
	// An empty params.protect is how a put lifts the protection on purpose.
	if len(change.Protect) > 0 && len(dropped) > 0 {
		s.log.Warnf("`params.protect` replaces `source.protect`, so this put does not protect %s. Repeat in `params.protect` what should stay protected.",
			strings.Join(dropped, ", "))
	}
}
