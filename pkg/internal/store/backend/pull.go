package backend

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/toolchain"
)

// readThroughEngine tries each engine in turn, since the first may be too old
// for the state or its settings, or of the wrong kind. It reports the first failure.
func (b *Backend) readThroughEngine(ctx context.Context, workspace string, r reading) (bool, error) {
	if b.unlisted(workspace) {
		return false, nil
	}
	var first error
	for setup, err := range b.Engines(ctx) {
		if err != nil { // such as the refusal of a too old engine, which explains that engine's own failure
			return false, err
		}
		found, err := b.readWith(ctx, setup, workspace, r)
		if err == nil {
			return found, nil
		}
		// Terraform takes an encrypted state for a damaged one.
		if first == nil || diagnose.KindOf(err) == diagnose.Encrypted && diagnose.KindOf(first) == diagnose.CorruptState {
			first = err
		}
		if !anotherEngineMayRead(err) {
			break
		}
	}
	return false, first
}

func anotherEngineMayRead(err error) bool {
	kinds := []diagnose.Kind{
		diagnose.NewerState, diagnose.ForeignLegacy, diagnose.Encrypted, diagnose.CorruptState,
		diagnose.UnknownBackendKey, diagnose.NoAccountID, diagnose.EngineCrash, diagnose.Unrecognised,
	}
	return len(diagnose.Failures(err)) > 0 && slices.Contains(kinds, diagnose.KindOf(err))
}

func (b *Backend) readWith(ctx context.Context, setup engine.Setup, workspace string, r reading) (bool, error) {
	s, err := b.scratchFor(ctx, setup, "")
	if err != nil {
		return false, b.unlessNoWorkspaceYet(err)
	}
	found, err := b.pull(ctx, s, workspace, r)
	if err != nil && s.cache != "" {
		_ = os.Remove(s.cache) // in case it is the cause
	}
	return found, err
}

func (b *Backend) pull(ctx context.Context, s *scratch, workspace string, r reading) (bool, error) {
	// Pulling a workspace that does not exist would create it.
	if exists, err := b.hasAccordingTo(ctx, s, workspace); !exists {
		return false, err
	}
	printed := newSpool(b.Disk.workDir())
	defer printed.removeFile()

	err := b.record(s.Pull(ctx, workspace, printed))
	if alias, name := b.alias(workspace); alias != b && diagnose.KindOf(err) == diagnose.LockHeld {
		return alias.readThroughEngine(ctx, name, r)
	} else if err != nil {
		return false, err
	}
	if placeholder(printed) {
		return false, nil
	}
	if r.complete && s.Release.Kind != toolchain.OpenTofu {
		other := newSpool(b.Disk.workDir())
		defer other.removeFile()
		if b.openTofuShowsMore(ctx, s.Setup, workspace, printed, other) {
			printed = other
		}
	}

	err = fromPulled(printed, r.take)
	switch {
	case errors.Is(err, state.ErrEmpty):
		return false, nil
	case errors.Is(err, state.ErrDamaged), errors.Is(err, state.ErrFormat):
		return false, diagnose.CorruptStateProblem(b.Labels.Of(workspace))
	}
	return err == nil, err
}

// placeholder reports whether a pull printed a state that the engine made up
// because the backend has none. No stored state lacks both a lineage and content.
func placeholder(printed *spool) bool {
	if printed.content().Size() > state.HeadSize {
		return false
	}
	snapshot := decodePulled(printed)
	return snapshot != nil && snapshot.Lineage == "" && snapshot.Empty()
}

// decodePulled returns the whole of a pulled state, or nil. What is wrong with one is reported when it is taken.
func decodePulled(printed *spool) (snapshot *state.Snapshot) {
	_ = fromPulled(printed, func(r io.Reader) (err error) {
		snapshot, err = state.Decode(r, state.Whole)
		return err
	})
	return snapshot
}

// openTofuShowsMore reports whether OpenTofu's pull, which goes to other, has more
// resources than Terraform's. Terraform drops those of registry.opentofu.org/-/x without a word,
// so only a second engine can tell; if none can, Terraform's answer stands.
func (b *Backend) openTofuShowsMore(ctx context.Context, setup engine.Setup, workspace string, printed, other *spool) bool {
	release, installed := b.InstalledOpenTofu()
	if !installed {
		return false
	}
	shown := decodePulled(printed)
	if !shown.MayHideOpenTofuLegacy() {
		return false
	}
	setup.Release = release
	witness, err := b.newScratch(setup)
	if err != nil || b.init(ctx, witness.Engine, "") != nil || witness.Pull(ctx, workspace, other).Err != nil {
		return false
	}
	seen := decodePulled(other)
	return seen != nil && seen.Serial == shown.Serial && len(seen.Resources) > len(shown.Resources)
}

// trailingWarning finds where Terraform goes on to print warnings after the state.
var trailingWarning = lazy.Regexp(`\}\n(?:\s|\x1b\[[0-9;]*m|╷|│)*Warning: `)

// fromPulled hands take the state in what `state pull` printed, and nothing after it.
func fromPulled(printed *spool, take func(io.Reader) error) error {
	in := printed.content()
	end := in.Size()
	if end == 0 {
		return state.ErrEmpty
	}
	tail := make([]byte, min(end, 32<<10))
	if _, err := in.ReadAt(tail, end-int64(len(tail))); err != nil {
		return err
	}
	if at := trailingWarning().FindIndex(tail); at != nil {
		end -= int64(len(tail) - at[0] - len("}\n"))
	}
	return take(bufio.NewReaderSize(io.LimitReader(in, end), 32<<10))
}
