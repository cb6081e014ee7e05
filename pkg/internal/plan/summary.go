// Package plan understands the engine's plans: it summarises them, checks them
// against guards, and renders them for review. It touches no file or network.
package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/buildlog"
)

// Summary says what a plan would do. Its JSON form is plan_summary.json and
// holds no attribute's value. Lists are sorted and leave out data sources. An old object
// left by an unfinished replacement appears as "ADDRESS (deposed KEY)".
type Summary struct {
	HasChanges bool     `json:"has_changes"`
	Create     []string `json:"create"`
	Update     []string `json:"update"`
	Replace    []string `json:"replace"`
	Delete     []string `json:"delete"`
	Import     []string `json:"import"`
	Move       []string `json:"move"`
	Forget     []string `json:"forget"`
	Drifted    []string `json:"drifted"`
	Outputs    []string `json:"outputs"`
	// Other holds the changes with an action that we do not know, sorted by action.
	Other []OtherChanges `json:"other,omitempty"`
	// FailedChecks are no changes, so they have no part in HasChanges.
	FailedChecks []FailedCheck `json:"failed_checks,omitempty"`

	// MovedFrom gives the earlier address of each entry of Move.
	MovedFrom map[string]string `json:"-"`

	// The fields below come from Summarize alone; a Manifest does not keep them.

	// Paths are the planned values that look like file paths, as written.
	Paths []string `json:"-"`
	// Variables are the values of the root variables, secrets included. Strings
	// longer than any path are cut short.
	Variables map[string]json.RawMessage `json:"-"`

	// IsDestroy marks a plan made in destroy mode. The JSON plan does not tell, so the caller sets it.
	IsDestroy bool `json:"-"`

	// managed holds the address of each object in the state or the plan, changed or not.
	managed        map[string]bool
	drift          map[string]drift
	reportsNoDrift bool // the engine is too old to report drift
	refreshOnly    bool
	// actionTriggers has, for each action that the plan invokes, the address of the resource that triggers it, or "".
	actionTriggers []string
}

// OtherChanges are the objects for which a newer engine plans one action that we do not know.
type OtherChanges struct {
	// Action is in the engine's own words.
	Action    string   `json:"action"`
	Addresses []string `json:"addresses"`
}

// category is one list of a summary with the verb that describes it.
type category struct {
	verb      string
	addresses *[]string
}

func (s *Summary) categories() []category {
	known := []category{
		{"create", &s.Create}, {"update", &s.Update}, {"replace", &s.Replace}, {"delete", &s.Delete},
		{"import", &s.Import}, {"move", &s.Move}, {"forget", &s.Forget},
	}
	return append(known, s.otherCategories()...)
}

func (s *Summary) otherCategories() []category {
	var all []category
	for i, other := range s.Other {
		all = append(all, category{other.Action, &s.Other[i].Addresses})
	}
	return all
}

// listsChanges reports whether the lists hold a change. Recording drift is all that a plan
// made with -refresh-only does, so only there is drift a change.
func (s *Summary) listsChanges() bool {
	changesResources := slices.ContainsFunc(s.categories(), func(c category) bool { return len(*c.addresses) > 0 })
	return changesResources || len(s.Outputs) > 0 || len(s.actionTriggers) > 0 || s.refreshOnly && len(s.Drifted) > 0
}

// losses are categories in which objects are destroyed, with the words for how sure that is.
type losses struct {
	categories []category
	phrase     string
	// caveat follows the advice of a refusal.
	caveat string
}

// refuseLosses runs a check on what the plan destroys, and then on what it may destroy. An action
// that we do not know therefore stops a put only if the check's answer depends on it.
func (s *Summary) refuseLosses(check func(losses) error) error {
	certain := []category{{"delete", &s.Delete}, {"replace", &s.Replace}}
	if err := check(losses{categories: certain, phrase: "would delete or replace"}); err != nil || len(s.Other) == 0 {
		return err
	}
	return check(losses{
		categories: append(s.otherCategories(), certain...),
		phrase:     "may delete or replace",
		caveat:     "\nAn action that this release of the resource does not know counts as a deletion. A later release may know it.",
	})
}

// normalize sorts the lists and makes empty ones print as [].
func (s *Summary) normalize() {
	for _, c := range append(s.categories(), category{addresses: &s.Drifted}, category{addresses: &s.Outputs}) {
		*c.addresses = append([]string{}, *c.addresses...)
		slices.Sort(*c.addresses)
	}
}

// Masked returns what is published of a summary, with mask applied to each name and message. A secret can be an instance's key.
func (s Summary) Masked(mask func(string) string) Summary {
	s.Other = slices.Clone(s.Other)
	for _, c := range append(s.categories(), category{addresses: &s.Drifted}, category{addresses: &s.Outputs}) {
		names := slices.Clone(*c.addresses)
		for i, name := range names {
			names[i] = mask(name)
		}
		*c.addresses = names
	}
	movedFrom := map[string]string{}
	for to, from := range s.MovedFrom {
		movedFrom[mask(to)] = mask(from)
	}
	s.MovedFrom = movedFrom
	s.FailedChecks = slices.Clone(s.FailedChecks)
	for i, check := range s.FailedChecks {
		s.FailedChecks[i] = check.masked(mask)
	}
	return s
}

// Counts describes the plan in one line, such as "2 to create, 1 to replace".
func (s Summary) Counts() string {
	var parts []string
	for _, c := range s.categories() {
		if n := len(*c.addresses); n > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", n, c.verb))
		}
	}
	if len(parts) > 0 {
		return strings.Join(parts, ", ")
	}
	if !s.HasChanges {
		return "no changes"
	}
	if len(s.Outputs) > 0 {
		parts = append(parts, buildlog.Count(len(s.Outputs), "output")+" to change")
	}
	if len(s.Drifted) > 0 {
		parts = append(parts, fmt.Sprintf("%d to refresh", len(s.Drifted)))
	}
	if len(parts) == 0 {
		return "no resource changes"
	}
	return strings.Join(parts, ", ")
}

// atMost shortens lines to limit, the last of which then counts the rest.
func atMost(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(slices.Clone(lines[:limit-1]), fmt.Sprintf("and %d more", len(lines)-limit+1))
}
