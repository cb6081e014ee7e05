package resource

import (
	"context"
	"fmt"

	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
)

// discard is `action: discard`. It answers with the state's version if it can, since that starts no job anew.
func (s session) discard(ctx context.Context) (success, error) {
	states, closeStore, err := s.openStore()
	if err != nil {
		return success{}, err
	}
	defer closeStore()
	current, err := s.appliedState(ctx, states)
	if err != nil {
		return success{}, err
	}
	version := versionOf(s.name, current)
	// No state would pass for a destroy, and one that an apply is writing must not become a version. A lock that cannot be read is no obstacle, as for check.
	if lock, _ := states.RunningApply(ctx, s.name); current == nil || lock != nil {
		version = Version{EnvName: s.name, PlanOnly: "true", PlanName: s.planName}
	}
	removed, err := states.RemovePlan(ctx, s.planID(states))
	if err != nil {
		return success{}, withEffect(err, "No resource was changed. The plan may remain.")
	}
	done := success{
		Response: Response{Version: version, Metadata: s.metadata(current, "", "")},
		verdict:  fmt.Sprintf("There is no saved %s.", s.planTitle()),
	}
	if removed {
		done.verdict = fmt.Sprintf("Discarded the %s.", s.planTitle())
		done.effect = done.verdict
	}
	return done, nil
}

// appliedState is nil for the empty workspace that a first plan has created.
func (s session) appliedState(ctx context.Context, states store.Store) (*state.Snapshot, error) {
	head, err := states.Read(ctx, s.name, state.Head)
	if head == nil || head.Blank {
		return nil, err
	}
	return states.Read(ctx, s.name, state.Outputs)
}
