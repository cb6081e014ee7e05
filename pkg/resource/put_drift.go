package resource

import (
	"context"
	"fmt"

	"terraform-resource/pkg/internal/diagnose"
)

// drift plans without locking or writing, and fails if anything would change.
func (p *put) drift(ctx context.Context) (Response, error) {
	op := p.operation()
	op.NoLock = true
	result, err := p.plan(ctx, op)
	if err != nil {
		return Response{}, err
	}
	if result.summary.HasChanges {
		return Response{}, &diagnose.Problem{
			Summary: fmt.Sprintf("%q has drifted: %s", p.name, result.summary.Counts()),
			Details: result.summary.DriftReport(),
			Advice:  "Apply to make it match the configuration, or change the configuration to match it.",
		}
	}
	p.success = fmt.Sprintf("%q matches its configuration.", p.name)
	return Response{Version: versionOf(p.name, p.start), Metadata: p.metadata(p.start, "", "")}, nil
}
