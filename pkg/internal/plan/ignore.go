package plan

import "slices"

// Ignoring returns the summary without what the entries of `drift_ignore` cover. ignored has
// the addresses that would have counted as drift. The address of an output is output.NAME.
func (s Summary) Ignoring(entries []string) (rest Summary, ignored []string) {
	set := newAddressSet(entries)
	covers := func(address string) bool { return set.index(address, s.MovedFrom) >= 0 }
	ignore := func(address string) bool {
		if !covers(address) {
			return false
		}
		ignored = append(ignored, address)
		return true
	}

	rest = s
	rest.Other = slices.Clone(s.Other)
	for _, c := range rest.categories() {
		*c.addresses = without(*c.addresses, ignore)
	}
	rest.Outputs = without(s.Outputs, func(name string) bool { return ignore("output." + name) })
	rest.FailedChecks = without(s.FailedChecks, func(c FailedCheck) bool { return ignore(c.Address) })
	rest.Drifted = without(s.Drifted, covers)
	rest.actionTriggers = without(s.actionTriggers, covers)
	// Terraform 0.13 can have changes that the summary does not list, and no entry covers those.
	if s.listsChanges() {
		rest.HasChanges = rest.listsChanges()
	}
	slices.Sort(ignored)
	return rest, slices.Compact(ignored)
}

func without[T any](list []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), drop)
}
