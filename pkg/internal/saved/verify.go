package saved

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
)

// The functions in this file refuse a plan whose world has changed. name is the environment's, and title comes from Title.

// PlanAgain starts the advice of such a refusal.
const PlanAgain = "The plan is still in place. Run the plan job again"

// VerifyChecksum refuses any plan but the one that was reviewed.
func (s *Plan) VerifyChecksum(name, reviewed string) error {
	if strings.EqualFold(reviewed, s.Checksum) {
		return nil
	}
	if len(reviewed) != len(s.Checksum) { // it may come from any file, so it is not shown
		reviewed = "something that is not a checksum"
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the saved plan for %q is not the one in `plan_checksum_file`", name),
		Details: []string{"reviewed  " + reviewed, "saved     " + s.Checksum},
		Advice:  "A later plan has replaced it, and is still in place. Review that one, or run the plan job again.",
	}
}

// VerifyAge refuses a plan that is older than limit, unless that is zero.
func (s *Plan) VerifyAge(title string, limit time.Duration) error {
	problem := &diagnose.Problem{Summary: fmt.Sprintf("the saved %s is older than `max_plan_age`", title), Advice: PlanAgain + "."}
	switch {
	case limit == 0:
		return nil
	case s.Manifest == nil:
		problem.Summary = fmt.Sprintf("the saved %s does not say when it was made, so it may be older than `max_plan_age`", title)
	case time.Since(s.Manifest.Created) <= limit:
		return nil
	default:
		problem.Details = []string{"It was made at " + s.Manifest.Created.UTC().Format(time.RFC3339) + "."}
	}
	return problem
}

// VerifyLineage refuses a plan for another state altogether. Where either side had no state yet, nothing tells.
func (s *Plan) VerifyLineage(title string, current *state.Snapshot) error {
	if s.Manifest == nil || s.Manifest.Lineage == "" || current.Empty() || s.Manifest.Lineage == current.Lineage {
		return nil
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the saved %s was made against a state of another lineage", title),
		Advice:  PlanAgain + ".",
	}
}

// VerifyChange refuses to apply something else, or more, than the put asks for. A plan cannot be narrowed.
func (m Manifest) VerifyChange(name string, change config.Change) error {
	if m.Action != string(change.Action) {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan for %q is for action: %s, but this put has action: %s", name, m.Action, change.Action),
			Advice:  "The plan is still in place. Give both puts the same `action`.",
		}
	}
	notAskedFor := func(address string) bool { return !slices.Contains(change.Targets, address) }
	withinTargets := len(m.Targets) > 0 && !slices.ContainsFunc(m.Targets, notAskedFor)
	if len(change.Targets) == 0 || withinTargets {
		return nil
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the saved plan for %q was not made with these `targets`", name),
		Advice:  "A plan is applied whole, and this one is still in place. Give `targets` to the put with `plan_only`.",
	}
}

// VerifyLocation refuses a plan for another backend, since the engine would use the one inside the plan.
func (u Unpacked) VerifyLocation(name string, now map[string]string) error {
	if u.Foreign || maps.Equal(now, u.Backend) {
		return nil
	}
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("the saved plan for %q was made against another backend", name),
		Advice:  "Applying it would write the state to the old place. " + PlanAgain + ".",
	}
	both := maps.Clone(now)
	maps.Copy(both, u.Backend)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if now[key] != u.Backend[key] {
			problem.Details = append(problem.Details, fmt.Sprintf("%s was %q and is now %q", key, u.Backend[key], now[key]))
		}
	}
	return problem
}

// VerifyState refuses a plan that was made against another state than current.
func (u Unpacked) VerifyState(name string, current *state.Snapshot) error {
	var difference string
	switch {
	case u.Lineage == "" && (u.Foreign || current.Empty()): // it was planned against no state
		return nil
	case current == nil:
		difference = "it no longer exists"
	case current.Lineage != u.Lineage:
		difference = fmt.Sprintf("its lineage was %s and is now %s", cmp.Or(u.Lineage, "not set"), current.Lineage)
	case current.Serial != u.Serial:
		difference = fmt.Sprintf("its serial was %d and is now %d", u.Serial, current.Serial)
	default:
		return nil
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the state of %q has changed since the plan was made", name),
		Details: []string{difference},
		Advice:  PlanAgain + ".",
	}
}
