package state_test

import (
	"errors"
	"testing"

	"terraform-resource/pkg/internal/state"
)

func TestWhichStateAnUnsavedOneMayReplace(t *testing.T) {
	at := func(serial uint64, ids ...string) *state.Snapshot {
		resource := state.Resource{Managed: true}
		for _, id := range ids {
			resource.Instances = append(resource.Instances, state.Instance{Address: "thing." + id, ID: id})
		}
		return &state.Snapshot{Lineage: "ours", Serial: serial, Resources: []state.Resource{resource}}
	}
	start, unsaved, foreign := at(1, "kept", "deleted"), at(5, "kept", "created"), at(1, "kept")
	foreign.Lineage = "theirs"
	for name, c := range map[string]struct {
		current *state.Snapshot
		may     bool
	}{
		"untouched":            {start, true},
		"written on the way":   {at(2, "kept", "deleted", "created"), true},
		"as high a serial":     {at(5, "kept", "created"), false},
		"a rival's new object": {at(2, "kept", "theirs"), false},
		"a rival's destroy":    {at(2), false},
		"another lineage":      {foreign, false},
		"deleted":              {nil, false},
	} {
		if err := errors.Join(state.Supersedes(unsaved, start, c.current), state.OnTheWay(unsaved, start, c.current)); (err == nil) != c.may {
			t.Errorf("%s: %v", name, err)
		}
	}
}
