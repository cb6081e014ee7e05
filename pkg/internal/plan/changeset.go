package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-resource/pkg/internal/jsonscan"
)

// ChangeSet holds a digest of each change in a plan. Sensitive values go into those, so they are never shown or stored.
type ChangeSet map[changeDigest]bool

type changeDigest struct {
	address string
	sum     [sha256.Size]byte
}

// members is a JSON object whose values stay in the engine's own text.
type members map[string]json.RawMessage

// ReadChangeSet reads the JSON form of a plan, one change at a time. It leaves out
// all that stays as it is, since that differs between two plans of the same change.
func ReadChangeSet(planJSON io.Reader) (ChangeSet, error) {
	in := jsonscan.New(planJSON)
	in.KeepLongStrings = true
	resources, drift, others := ChangeSet{}, ChangeSet{}, ChangeSet{}
	listsResources := false

	resource := func() error {
		listsResources = true
		return resources.readResource(in, false)
	}
	output := func(name string) error {
		var change members
		if err := in.Decode(&change); err != nil || change.isNoOp() {
			return err
		}
		return others.add("output."+name, change)
	}
	action := func() error {
		var invocation members
		if err := in.Decode(&invocation); err != nil {
			return err
		}
		var address string
		_ = json.Unmarshal(invocation["address"], &address) // it only names the change in a refusal
		return others.add(address, invocation)
	}
	err := in.Pick(jsonscan.Members{
		"resource_changes":   func() error { return in.Array(resource) },
		"resource_drift":     func() error { return in.Array(func() error { return drift.readResource(in, true) }) },
		"output_changes":     func() error { return in.Object(output) },
		"action_invocations": func() error { return in.Array(action) },
	})
	// Only a plan made with -refresh-only lists no resource, and drift is what that one records.
	// In any other plan, drift that matters shows among the changes, and any apply in between absorbs the rest.
	if !listsResources {
		resources = drift
	}
	maps.Copy(resources, others)
	return resources, err
}

func (m members) isNoOp() bool {
	var actions tfjson.Actions
	return json.Unmarshal(m["actions"], &actions) == nil && actions.NoOp()
}

func (c ChangeSet) readResource(in *jsonscan.Scanner, isDrift bool) error {
	var r struct {
		Address         string              `json:"address"`
		PreviousAddress string              `json:"previous_address"`
		Deposed         string              `json:"deposed"`
		Mode            tfjson.ResourceMode `json:"mode"`
		Provider        string              `json:"provider_name"`
		Reason          tfjson.ActionReason `json:"action_reason"`
		Change          members             `json:"change"`
	}
	if err := in.Decode(&r); err != nil {
		return err
	}
	moves := r.PreviousAddress != "" && r.PreviousAddress != r.Address
	stays := r.Change.isNoOp() && !moves && r.Change["importing"] == nil
	inEveryPlan := r.Mode == ephemeralMode || r.Reason == tfjson.ActionReasonReadBecauseCheckNested
	if stays || inEveryPlan {
		return nil
	}
	// These two only explain the change, and the engine lists the paths of one collection in no fixed order.
	r.Reason = ""
	delete(r.Change, "replace_paths")
	// To record that an object has gone is not to delete it.
	return c.add(r.Address, []any{isDrift, r})
}

func (c ChangeSet) add(address string, change any) error {
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(change)
	c[changeDigest{address, [sha256.Size]byte(hash.Sum(nil))}] = true
	return err
}

// Differences are the addresses whose changes are not the reviewed ones.
type Differences struct{ Changed, NotReviewed, OnlyReviewed []string }

// Compare returns what sets a fresh plan apart from a reviewed one.
func (c ChangeSet) Compare(reviewed ChangeSet) Differences {
	fresh, old := c.addressesNotIn(reviewed), reviewed.addressesNotIn(c)
	var d Differences
	for _, address := range slices.Sorted(maps.Keys(fresh)) {
		if old[address] {
			d.Changed = append(d.Changed, address)
		} else {
			d.NotReviewed = append(d.NotReviewed, address)
		}
		delete(old, address)
	}
	d.OnlyReviewed = slices.Sorted(maps.Keys(old))
	return d
}

// Count is zero if the two plans have the same changes.
func (d Differences) Count() int { return len(d.Changed) + len(d.NotReviewed) + len(d.OnlyReviewed) }

// Closer reports whether d is with a likelier review than other. A review that knows more of the fresh plan's addresses comes first.
func (d Differences) Closer(other Differences) bool {
	return cmp.Or(len(d.NotReviewed)-len(other.NotReviewed), d.Count()-other.Count()) < 0
}

// Lines lists the addresses, and shows no value.
func (d Differences) Lines() []string {
	var lines []string
	add := func(label string, addresses []string) {
		for _, address := range atMost(addresses, mostLines) {
			lines = append(lines, fmt.Sprintf("%-13s  %s", label, address))
		}
	}
	add("differs", d.Changed)
	add("not reviewed", d.NotReviewed)
	add("only reviewed", d.OnlyReviewed)
	return lines
}

func (c ChangeSet) addressesNotIn(other ChangeSet) map[string]bool {
	addresses := map[string]bool{}
	for change := range c {
		if !other[change] {
			addresses[change.address] = true
		}
	}
	return addresses
}
