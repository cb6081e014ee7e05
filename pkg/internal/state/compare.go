package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// SameObjects returns nil if after has the lineage and exactly the resource
// instances of before, and otherwise says how they differ.
func SameObjects(before, after *Snapshot) error {
	if after == nil {
		return errors.New("the state is gone")
	}
	if before.Lineage != "" && before.Lineage != after.Lineage {
		return fmt.Errorf("the lineage is %s, not %s", after.Lineage, before.Lineage)
	}
	had, has := before.Instances(), after.Instances()
	if lost := onlyIn(had, has); len(lost) > 0 {
		return fmt.Errorf("%d resource instances are missing, the first being %s", len(lost), lost[0])
	}
	if extra := onlyIn(has, had); len(extra) > 0 {
		return fmt.Errorf("%d resource instances are new, the first being %s", len(extra), extra[0])
	}
	return nil
}

func onlyIn(these, others map[Instance]bool) []string {
	var addresses []string
	for instance := range these {
		if !others[instance] {
			addresses = append(addresses, instance.Address)
		}
	}
	slices.Sort(addresses)
	return addresses
}

// Supersedes returns nil if unsaved, the result of a run that began at start,
// may be written over current. A higher serial is not proof enough, since each
// failed write raises it: current must also hold no object that the run never knew.
func Supersedes(unsaved, start, current *Snapshot) error {
	switch {
	case current.Empty() && start.Empty():
		return nil
	case current == nil:
		return errors.New("the state has been deleted since this put began")
	case current.Lineage != unsaved.Lineage:
		return fmt.Errorf("the backend holds another lineage, %s", current.Lineage)
	case current.Serial >= unsaved.Serial && (start == nil || current.Serial != start.Serial):
		return fmt.Errorf("the backend holds serial %d, and the unsaved state is serial %d", current.Serial, unsaved.Serial)
	}
	known := map[string]bool{}
	for _, s := range []*Snapshot{start, unsaved} {
		for instance := range s.Instances() {
			known[instance.Address+" "+instance.ID] = true
		}
	}
	for instance := range current.Instances() {
		if !known[instance.Address+" "+instance.ID] {
			return fmt.Errorf("another run has since recorded %s", instance.Address)
		}
	}
	return nil
}

// SameOutputs returns nil if both snapshots have the same outputs. It names none of their values.
func SameOutputs(before, after *Snapshot) error {
	if !maps.EqualFunc(before.OutputValues(), after.OutputValues(), func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
		return errors.New("the outputs differ")
	}
	return nil
}
