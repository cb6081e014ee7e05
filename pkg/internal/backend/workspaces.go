package backend

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
)

// Names lists the environments.
func (b *Backend) Names(ctx context.Context) ([]string, error) {
	s, err := b.writer(ctx)
	if err != nil {
		return nil, err
	}
	list := s.Workspaces
	if b.Type == "s3" {
		list = s.S3Workspaces
	}
	names, err := list(ctx)
	if err != nil {
		return nil, err
	}
	clear(b.known)
	for _, name := range names {
		b.known[name] = true
	}
	b.listed = true
	return slices.Sorted(maps.Keys(b.known)), nil
}

// permanent reports whether a workspace can be neither created nor deleted.
func (b *Backend) permanent(workspace string) bool {
	return !b.HasWorkspaces() || workspace == Default && !b.Hosted()
}

// exists lists at most once a step.
func (b *Backend) exists(ctx context.Context, workspace string) (bool, error) {
	if b.permanent(workspace) && !b.Hosted() {
		return true, nil
	}
	if _, seen := b.known[workspace]; !seen && !b.listed {
		if _, err := b.Names(ctx); err != nil {
			return false, err
		}
	}
	return b.known[workspace], nil
}

// Forget drops what is known about which workspaces exist, for a caller who expects a rival.
func (b *Backend) Forget() {
	clear(b.known)
	b.listed = false
}

// Open makes sure that an environment exists, given its state as last read.
// It reports whether the state is now another.
func (b *Backend) Open(ctx context.Context, env string, current *state.Snapshot) (changed bool, err error) {
	workspace := b.workspace(env)
	if current != nil || b.known[workspace] || b.permanent(workspace) {
		b.known[workspace] = true
		return false, nil
	}
	s, err := b.writer(ctx)
	if err != nil {
		return false, err
	}
	b.Log.Printf("Creating the workspace %q.", workspace)
	err = b.guarded(ctx, workspace, func() error { return s.NewWorkspace(ctx, workspace) })
	b.known[workspace] = err == nil
	return false, err
}

// Remove deletes a destroyed environment's workspace, unless it is the default one.
func (b *Backend) Remove(ctx context.Context, env string) error {
	return b.delete(ctx, b.workspace(env), false)
}

func (b *Backend) delete(ctx context.Context, workspace string, force bool) error {
	if exists, err := b.exists(ctx, workspace); !exists || b.permanent(workspace) {
		return err
	}
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	if err := s.Point(Default); err != nil {
		return err
	}
	err = b.guarded(ctx, workspace, func() error { return s.DeleteWorkspace(ctx, workspace, force) })
	if diagnose.KindOf(err) == diagnose.WorkspaceAbsent { // a rival was first, or a listing failed
		if b.Forget(); !b.stillExists(ctx, workspace) {
			return nil
		}
	}
	b.known[workspace] = err != nil
	return err
}

func (b *Backend) stillExists(ctx context.Context, workspace string) bool {
	exists, err := b.exists(ctx, workspace)
	return exists || err != nil
}

// Replace moves the providers of an environment's state, one after another.
func (b *Backend) Replace(ctx context.Context, env string, replacements []state.Replacement) error {
	workspace := b.workspace(env)
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	return b.guarded(ctx, workspace, func() error {
		// Selecting fails on a workspace that has gone, where replacing would create it.
		if !b.permanent(workspace) {
			if err := s.Select(ctx, workspace); err != nil {
				return err
			}
		}
		for _, r := range replacements {
			if err := s.ReplaceProvider(ctx, workspace, r.From, r.To); err != nil {
				return fmt.Errorf("replacing %s: %w", r.From, err)
			}
			b.Log.Printf("  %s", r)
		}
		return nil
	})
}

// Push writes a state file to an environment. The engine refuses to write over
// a newer or unrelated state, unless that one is empty.
func (b *Backend) Push(ctx context.Context, env, file string) error {
	return b.push(ctx, b.workspace(env), file, engine.PushOptions{})
}

func (b *Backend) push(ctx context.Context, workspace, file string, o engine.PushOptions) error {
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	err = b.guarded(ctx, workspace, func() error { return s.Push(ctx, workspace, file, o) })
	if err == nil {
		b.known[workspace] = true
	}
	return err
}
