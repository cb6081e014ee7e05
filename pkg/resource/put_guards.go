package resource

import (
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/plan"
)

// guards are a put's guards, with the log that hears of those which guard nothing.
type guards struct {
	plan.Guards
	log *buildlog.Log
}

func (p *put) guards() guards {
	g := guards{plan.Guards{Protect: p.Protect, MaxDestroy: p.MaxDestroy}, p.log}
	// A destroy is meant to delete and a refresh cannot, so neither need plan first for a value's sake.
	if p.Action == config.Apply {
		g.Differences = p.differences
	}
	return g
}

// Check warns of each entry of protect that covers nothing, and then holds the plan to the guards.
func (g guards) Check(summary plan.Summary) error {
	for _, entry := range g.Idle(summary) {
		g.log.Warnf("`protect` has the entry %s, which covers nothing in the state or the plan. "+
			"Check its spelling; the address of a resource in a module starts with `module.NAME.`", entry)
	}
	return g.Guards.Check(summary)
}
