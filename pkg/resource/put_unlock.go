package resource

import (
	"context"
	"fmt"
	"strings"

	"terraform-resource/pkg/internal/backend"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/state"
)

// removeLock is `action: unlock`. It needs no module.
func (p *put) removeLock(ctx context.Context) (Response, error) {
	removed, err := p.store.Unlock(ctx, p.name, p.LockID)
	if err != nil {
		return Response{}, err
	}
	p.success = fmt.Sprintf("%q was not locked.", p.name)
	if removed {
		p.success = fmt.Sprintf("Removed the lock %s from %q.", p.LockID, p.name)
		p.effect = p.success
	}
	// A plan's workspace is no environment, and must not become the resource's latest version.
	if env, ok := strings.CutSuffix(p.name, backend.PlanSuffix); ok && env != "" {
		held, err := p.store.Read(ctx, p.name, state.Whole)
		if err != nil {
			return Response{}, err
		}
		if held.Empty() || saved.Holds(held.Contents()) {
			p.name = env
		}
	}
	return p.respond(ctx, "")
}
