package resource

import (
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/plan"
)

func (p *put) guards() plan.Guards {
	g := plan.Guards{Protect: p.Protect, MaxDestroy: p.MaxDestroy}
	// A destroy is meant to delete and a refresh cannot, so neither need plan first for a value's sake.
	if p.Action == config.Apply {
		g.Differences = p.differences
	}
	return g
}
