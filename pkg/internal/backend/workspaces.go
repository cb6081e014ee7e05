package backend

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
)

// Names lists the environments.
func (b *Backend) Names(ctx context.Context) ([]string, error) {
	s, err := b.writer(ctx)
	if err != nil {
		return nil, b.unlessNoneYet(err)
	}
	return b.list(ctx, s)
}

// unlessNoneYet takes an init that found no workspace for an empty listing.
func (b *Backend) unlessNoneYet(err error) error {
	if !diagnose.NoWorkspaceYet(err) {
		return err
	}
	clear(b.known)
	b.listed = true
	return nil
}

// unlisted reports whether this step's listing has shown that a named workspace is absent.
func (b *Backend) unlisted(workspace string) bool {
	return b.listed && !b.known[workspace] && !b.permanent(workspace)
}

func (b *Backend) list(ctx context.Context, s *scratch) ([]string, error) {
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

// permanent reports whether a workspace cannot be deleted.
func (b *Backend) permanent(workspace string) bool {
	return !b.HasWorkspaces() || workspace == Default && !b.Hosted()
}

// implicit reports whether an engine takes a workspace to exist without anyone having created it.
func (b *Backend) implicit(release toolchain.Engine, workspace string) bool {
	if b.Type == "pg" && release.Kind != toolchain.OpenTofu && (release.Version == nil || release.Version.LessThan(pgHasDefault)) {
		return false
	}
	return b.permanent(workspace)
}

// pgHasDefault is the first Terraform whose pg backend has a default workspace without a row for it.
var pgHasDefault = version.Must(version.NewVersion("0.15.0"))

// exists lists at most once a step.
func (b *Backend) exists(ctx context.Context, workspace string) (bool, error) {
	if exists, seen := b.known[workspace]; exists || seen && !b.permanent(workspace) || b.unlisted(workspace) {
		return exists, nil
	}
	s, err := b.writer(ctx)
	if err != nil {
		return false, b.unlessNoneYet(err)
	}
	return b.existsFor(ctx, s, workspace)
}

// existsFor is exists with the engine that would do the listing.
func (b *Backend) existsFor(ctx context.Context, s *scratch, workspace string) (bool, error) {
	if b.implicit(s.Release, workspace) {
		return true, nil
	}
	if _, seen := b.known[workspace]; !seen && !b.listed {
		if _, err := b.list(ctx, s); err != nil {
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
	release, err := b.firstEngine(ctx)
	if err != nil {
		return false, err
	}
	if current != nil || b.known[workspace] || b.implicit(release, workspace) {
		b.known[workspace] = true
		return false, nil
	}
	b.founding = workspace
	s, err := b.writer(ctx)
	if b.founding = ""; err != nil {
		return false, err
	}
	b.Log.Printf("Creating the workspace %q.", workspace)
	err = b.guarded(ctx, workspace, func() error { return s.NewWorkspace(ctx, workspace) })
	b.known[workspace] = err == nil
	// A cloud block adopts a workspace that it did not list for want of its tags, state and all.
	return err == nil && b.Type == "cloud", err
}

// Remove deletes a destroyed environment's workspace, unless it is the default one.
func (b *Backend) Remove(ctx context.Context, env string) error {
	return b.delete(ctx, b.workspace(env), false)
}

func (b *Backend) delete(ctx context.Context, workspace string, force bool) error {
	if b.permanent(workspace) {
		return nil
	}
	if exists, err := b.exists(ctx, workspace); !exists {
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
		b.Forget()
		if exists, err := b.exists(ctx, workspace); !exists {
			return err
		}
	}
	b.known[workspace] = err != nil
	return err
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
	return b.push(ctx, b.workspace(env), file)
}

func (b *Backend) push(ctx context.Context, workspace, file string) error {
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	err = b.guarded(ctx, workspace, func() error { return s.Push(ctx, workspace, file) })
	if err == nil {
		b.known[workspace] = true
	}
	return err
}
