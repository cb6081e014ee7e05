package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
)

// Guards limit what a plan may destroy. Deposed objects count, since they are
// real. Data sources and forgotten resources do not, since nothing is destroyed.
type Guards struct {
	// Protect holds addresses that may be neither deleted nor replaced. `*` is
	// the only wildcard; an address covers its instances, a module its contents.
	Protect []string
	// MaxDestroy is the most deletions plus replacements allowed.
	MaxDestroy *int
}

// mostLines is the length of the longest list in a guard's refusal.
const mostLines = 50

// Active reports whether the guards need to see a plan.
func (g Guards) Active() bool {
	return len(g.Protect) > 0 || g.MaxDestroy != nil
}

// Check returns a Problem that lists the addresses if the plan breaks a guard.
func (g Guards) Check(s Summary) error {
	return s.refuseLosses(func(lost losses) error { return g.check(lost, s.MovedFrom) })
}

func (g Guards) check(lost losses, movedFrom map[string]string) error {
	protect := newAddressSet(g.Protect)
	var protected, others []string
	for _, c := range lost.categories {
		for _, address := range *c.addresses {
			line := fmt.Sprintf("%-7s  %s", c.verb, address)
			if previous := movedFrom[withoutDeposed(address)]; previous != "" {
				line += ", moved from " + previous
			}
			if i := protect.index(address, movedFrom); i >= 0 {
				protected = append(protected, fmt.Sprintf("%s  (`protect`: %s)", line, g.Protect[i]))
			} else {
				others = append(others, line)
			}
		}
	}

	total := len(protected) + len(others)
	var faults, fixes []string
	lines := protected
	if len(protected) > 0 {
		faults = append(faults, buildlog.Count(len(protected), "resource")+" that `protect` covers")
		fixes = append(fixes, "take the addresses out of `protect`")
	}
	if g.MaxDestroy != nil && total > *g.MaxDestroy {
		faults = append(faults, fmt.Sprintf("%s where `max_destroy` allows %d", buildlog.Count(total, "resource"), *g.MaxDestroy))
		fixes = append(fixes, fmt.Sprintf("raise `max_destroy` to %d", total))
		lines = slices.Concat(protected, others)
	}
	if len(faults) == 0 {
		return nil
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the plan %s %s", lost.phrase, strings.Join(faults, ", and ")),
		Details: atMost(lines, mostLines),
		Advice:  "If that is intended, " + strings.Join(fixes, " and ") + " for this put." + lost.caveat,
	}
}

// Idle returns the entries of Protect that cover nothing in the state or the plan.
func (g Guards) Idle(s Summary) []string {
	addresses := slices.Concat(slices.Collect(maps.Keys(s.managed)), slices.Collect(maps.Values(s.MovedFrom)))
	return slices.DeleteFunc(slices.Clone(g.Protect), func(entry string) bool {
		return slices.ContainsFunc(addresses, coverage(entry).MatchString)
	})
}

// Unprotected returns those entries of another `protect` list that Protect neither repeats nor covers.
func (g Guards) Unprotected(entries []string) []string {
	left := slices.Clone(entries)
	for _, own := range g.Protect {
		pattern := coverage(own)
		left = slices.DeleteFunc(left, func(entry string) bool { return pattern.MatchString(strings.TrimSpace(entry)) })
	}
	return left
}
