package backend

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
)

// Names lists the environments.
func (b *Backend) Names(ctx context.Context) ([]string, error) {
	s, err := b.lister(ctx)
	if err != nil {
		return nil, b.unlessNoWorkspaceYet(err)
	}
	return b.list(ctx, s)
}

// unlessNoWorkspaceYet takes an init that found no workspace for an empty listing.
func (b *Backend) unlessNoWorkspaceYet(err error) error {
	if !diagnose.NoWorkspaceYet(err) {
		return err
	}
	b.rememberListing(nil)
	return nil
}

func (b *Backend) list(ctx context.Context, s *scratch) ([]string, error) {
	list := s.Workspaces
	if b.traits().listingHidesFailure {
		list = s.S3Workspaces
	}
	names, err := list(ctx)
	if err != nil {
		return nil, err
	}
	b.rememberListing(names)
	return slices.Sorted(slices.Values(names)), nil
}

func (b *Backend) rememberListing(names []string) {
	b.Forget()
	for _, name := range names {
		b.exists[name] = true
	}
	b.listed = true
}

// Forget drops what is known about which workspaces exist, for a caller who expects a rival.
func (b *Backend) Forget() {
	b.exists, b.listed = map[string]bool{}, false
}

// unlisted reports whether this step's listing has shown that a named workspace is absent.
func (b *Backend) unlisted(workspace string) bool {
	return b.listed && !b.exists[workspace] && !b.permanent(workspace)
}

// listedNone reports whether this step's listing has shown that there is no workspace at all.
func (b *Backend) listedNone() bool {
	return b.listed && !slices.Contains(slices.Collect(maps.Values(b.exists)), true)
}

// permanent reports whether a workspace cannot be deleted.
func (b *Backend) permanent(workspace string) bool {
	return !b.HasWorkspaces() || workspace == Default && !b.Hosted()
}

// implicit reports whether an engine takes a workspace to exist without anyone having created it.
func (b *Backend) implicit(release toolchain.Engine, workspace string) bool {
	if b.traits().defaultNeedsRow && !release.Features().PgHasDefault {
		return false
	}
	return b.permanent(workspace)
}

// has reports whether a workspace exists. It lists at most once a step.
func (b *Backend) has(ctx context.Context, workspace string) (bool, error) {
	if exists, seen := b.exists[workspace]; exists || seen && !b.permanent(workspace) || b.unlisted(workspace) {
		return exists, nil
	}
	s, err := b.lister(ctx)
	if err != nil {
		return false, b.unlessNoWorkspaceYet(err)
	}
	return b.hasAccordingTo(ctx, s, workspace)
}

func (b *Backend) hasAccordingTo(ctx context.Context, s *scratch, workspace string) (bool, error) {
	if b.implicit(s.Release, workspace) {
		return true, nil
	}
	if _, seen := b.exists[workspace]; !seen && !b.listed {
		if _, err := b.list(ctx, s); err != nil {
			return false, err
		}
	}
	return b.exists[workspace], nil
}

// Create makes sure that an environment exists, after a read has looked for it. adopted is set if
// it may now have a state: a cloud block takes over a workspace that it did not list for want of its tags.
func (b *Backend) Create(ctx context.Context, name string) (adopted bool, err error) {
	workspace := b.Workspace(name)
	setup, err := b.firstEngine(ctx)
	if err != nil {
		return false, err
	}
	if b.exists[workspace] || b.implicit(setup.Release, workspace) {
		b.exists[workspace] = true
		return false, nil
	}
	s, err := b.scratchFor(ctx, setup, workspace)
	if err != nil {
		return false, err
	}
	b.Log.Printf("Creating the workspace %q.", workspace)
	err = b.write(ctx, workspace, func() engine.Result { return s.NewWorkspace(ctx, workspace) })
	b.exists[workspace] = err == nil
	if err != nil {
		return false, err
	}
	b.created = workspace
	return b.traits().cloudBlock, nil
}

// Select selects an environment for the module whose init has filled dataDir.
// It runs in a scratch directory, because in the module the engine would first hash every provider.
func (b *Backend) Select(ctx context.Context, name, dataDir string) error {
	b.moduleInit = engine.BackendFile(dataDir)
	workspace := b.Workspace(name)
	if b.permanent(workspace) {
		return nil
	}
	setup, err := b.firstEngine(ctx)
	if err != nil {
		return err
	}
	setup.Env = setup.Env.Set("TF_DATA_DIR", dataDir)
	e, err := b.engineInScratch(setup)
	if err != nil {
		return err
	}
	err = e.Select(ctx, workspace)
	// Credentials that may not list can still serve a put, so the state itself has the last word.
	if diagnose.KindOf(err) == diagnose.WorkspaceAbsent && b.traits().listingHidesFailure {
		b.Forget()
		stored, readErr := b.Read(ctx, name, state.Head)
		if readErr != nil {
			return readErr
		}
		if stored != nil {
			return e.Preselect(workspace)
		}
	}
	return err
}

// Remove deletes a destroyed environment's workspace, unless it is the default one.
func (b *Backend) Remove(ctx context.Context, name string) error {
	return b.delete(ctx, b.Workspace(name), engine.IfEmpty)
}

func (b *Backend) delete(ctx context.Context, workspace string, deletion engine.Deletion) error {
	if b.permanent(workspace) {
		return nil
	}
	if exists, err := b.has(ctx, workspace); !exists {
		return err
	}
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	if err := s.Preselect(Default); err != nil {
		return err
	}
	err = b.write(ctx, workspace, func() engine.Result { return s.DeleteWorkspace(ctx, workspace, deletion) })
	if diagnose.KindOf(err) == diagnose.WorkspaceAbsent { // a rival was first, or a listing failed
		b.Forget()
		if exists, err := b.has(ctx, workspace); !exists {
			return err
		}
	}
	b.exists[workspace] = err != nil
	return err
}

// Replace moves the providers of an environment's state, one after another.
func (b *Backend) Replace(ctx context.Context, name string, replacements []state.Replacement) error {
	workspace := b.Workspace(name)
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	// Selecting fails on a workspace that has gone, where replacing would create it.
	if !b.permanent(workspace) {
		if err := s.Select(ctx, workspace); err != nil {
			return err
		}
	}
	for _, r := range replacements {
		err := b.write(ctx, workspace, func() engine.Result { return s.ReplaceProvider(ctx, workspace, r.From, r.To) })
		if err != nil {
			return fmt.Errorf("replacing %s: %w", r.From, err)
		}
		b.Log.Printf("  %s", r)
	}
	return nil
}

// Push writes a state file to an environment. The engine refuses to write over
// a newer or unrelated state, unless that one is empty.
func (b *Backend) Push(ctx context.Context, name, file string) error {
	workspace := b.Workspace(name)
	s, err := b.writer(ctx)
	if err != nil {
		return err
	}
	err = b.write(ctx, workspace, func() engine.Result { return s.Push(ctx, workspace, file) })
	if err == nil {
		b.exists[workspace] = true
	}
	return err
}
