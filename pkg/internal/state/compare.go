package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"terraform-resource/internal/lazy"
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
// is of current's lineage and ahead of it.
func Supersedes(unsaved, start, current *Snapshot) error {
	switch {
	case current.Empty() && start.Empty():
		return nil
	case current == nil:
		return errors.New("the state has been deleted since this put began")
	case current.Lineage != unsaved.Lineage:
		return fmt.Errorf("the backend holds another lineage, %s", current.Lineage)
	case current.Serial >= unsaved.Serial && (start == nil || current.Serial != start.Serial):
		return fmt.Errorf("another run has since written serial %d", current.Serial)
	}
	return nil
}

// OnTheWay returns nil if a run from start to unsaved could have written
// current as it went. A lower serial is no proof of that, since each failed write raises the run's own.
func OnTheWay(unsaved, start, current *Snapshot) error {
	before, after, now := identities(start), identities(unsaved), identities(current)
	for instance := range now {
		if !before[instance] && !after[instance] {
			return fmt.Errorf("another run has since recorded %s", instance.Address)
		}
	}
	for instance := range before {
		if after[instance] && !now[instance] {
			return fmt.Errorf("another run has since removed %s", instance.Address)
		}
	}
	return nil
}

// Missing returns the objects of unsaved that stored lacks, in the order of their addresses.
func Missing(unsaved, stored *Snapshot) []Instance {
	objects, recorded := unsaved.Instances(), identities(stored)
	maps.DeleteFunc(objects, func(instance Instance, _ bool) bool { return recorded[instance.identity()] })
	return slices.SortedFunc(maps.Keys(objects), func(a, b Instance) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.ID, b.ID))
	})
}

// identity leaves out what changes when an object is deposed or tainted.
func (i Instance) identity() Instance { return Instance{Address: i.Address, ID: i.ID} }

func identities(s *Snapshot) map[Instance]bool {
	all := map[Instance]bool{}
	for instance := range s.Instances() {
		all[instance.identity()] = true
	}
	return all
}

// SameContent reports whether two states have the same lineage, outputs and resources, down to every attribute.
func SameContent(a, b []byte) bool {
	var contents [2]struct {
		Lineage            string
		Outputs, Resources any
	}
	for i, text := range [][]byte{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&contents[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(contents[0], contents[1])
}

var serialField = lazy.Regexp(`"serial":\s*(\d+)`)

// WithSerial returns a state as an engine writes it, with another serial.
func WithSerial(text []byte, serial uint64) []byte {
	at := serialField().FindSubmatchIndex(text)
	if at == nil {
		return text
	}
	return slices.Concat(text[:at[2]], strconv.AppendUint(nil, serial, 10), text[at[3]:])
}

// SameOutputs returns nil if both snapshots have the same outputs. It names none of their values.
func SameOutputs(before, after *Snapshot) error {
	if !maps.Equal(before.outputDigests(), after.outputDigests()) {
		return errors.New("the outputs differ")
	}
	return nil
}

func (s *Snapshot) outputDigests() map[string]string {
	digests := map[string]string{}
	if s != nil {
		for name, output := range s.Outputs {
			digests[name] = fmt.Sprint(output.isString, output.digest)
		}
	}
	return digests
}
