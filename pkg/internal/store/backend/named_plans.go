package backend

import (
	"context"
	"io"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/saved"
)

// NamedPlans returns the labels of the named plans that belong with the given unnamed one.
// It passes over a workspace that it cannot read, which may be a real environment or another root's plan.
func (b *Backend) NamedPlans(ctx context.Context, unnamed saved.ID) ([]saved.Label, error) {
	if !b.HasWorkspaces() {
		return nil, nil
	}
	workspaces, err := b.Names(ctx)
	if err != nil {
		return nil, err
	}
	var labels []saved.Label
	for _, workspace := range workspaces {
		if environment, _ := saved.EnvironmentOf(workspace); environment != unnamed.Environment || workspace == unnamed.Workspace() {
			continue
		}
		label, err := b.label(ctx, workspace)
		id := unnamed
		id.Name = label.Name
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			b.Log.Warnf("passing over the workspace %q: %s.", workspace, diagnose.Explain(err, false, diagnose.Situation{EnvName: workspace}).Summary)
		case label.Is(id) && id.Workspace() == workspace:
			labels = append(labels, label)
		}
	}
	return labels, nil
}

func (b *Backend) label(ctx context.Context, workspace string) (label saved.Label, err error) {
	_, err = b.read(ctx, workspace, reading{limit: labelRoom, take: func(r io.Reader) (err error) {
		_, label, _, err = startOfSlot(r)
		return err
	}})
	return label, err
}
