package plan

import (
	"bytes"
	"encoding/json"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-resource/pkg/internal/jsonscan"
)

// attributes are the values of a resource, in the engine's own text.
type attributes map[string]json.RawMessage

// resourceChange is one element of a plan's changes or of its drift.
type resourceChange struct {
	tfjson.ResourceChange
	before, after attributes
}

// read points tfjson's untyped fields at types of ours, which encoding/json then fills.
// Left to itself it would round large numbers, and take twice the memory.
func (c *resourceChange) read(in *jsonscan.Scanner) error {
	change := &tfjson.Change{
		Before: &c.before, After: &c.after,
		AfterUnknown: &ignored{}, BeforeSensitive: &ignored{}, AfterSensitive: &ignored{},
	}
	c.Change = change
	err := in.Decode(&c.ResourceChange)
	c.Change = change // a null in the plan would have made it nil
	return err
}

// changedAttributes leaves out those that are unknown until the apply, which the engine omits from after.
func (c *resourceChange) changedAttributes() []string {
	var names []string
	for name, value := range c.after {
		if !bytes.Equal(c.before[name], value) {
			names = append(names, name)
		}
	}
	return names
}

// ignored takes any JSON value and keeps nothing of it.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }
