package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/jsonscan"
)

type attributes map[string]json.RawMessage

// resourceChange is the part of tfjson.ResourceChange that a summary needs,
// with the values left undecoded.
type resourceChange struct {
	Address         string              `json:"address"`
	PreviousAddress string              `json:"previous_address"`
	Mode            tfjson.ResourceMode `json:"mode"`
	Deposed         string              `json:"deposed"`
	Change          struct {
		Actions   tfjson.Actions `json:"actions"`
		Before    attributes     `json:"before"`
		After     attributes     `json:"after"`
		Importing *struct{}      `json:"importing"`
	} `json:"change"`
}

type outputChange struct {
	Actions      tfjson.Actions  `json:"actions"`
	AfterUnknown json.RawMessage `json:"after_unknown"`
}

type summarizer struct {
	*jsonscan.Scanner
	summary       Summary
	formatVersion string
	engineVersion string
	applyable     *bool
	anyResource   bool
	anyAction     bool
	outputs       map[string]outputChange
	// planned and drifted give the names of the attributes that change, by address.
	planned, drifted map[string][]string
	paths            map[string]bool
}

// Summarize reads the output of `show -json` for a plan, one resource at a
// time. It ignores whatever follows the first JSON value. On Terraform 0.13, a
// change to outputs alone shows only in the exit status of the plan command.
func Summarize(planJSON io.Reader) (Summary, error) {
	z := summarizer{
		Scanner: jsonscan.New(planJSON),
		summary: Summary{managed: map[string]bool{}, drift: map[string]drift{}},
		planned: map[string][]string{}, drifted: map[string][]string{}, paths: map[string]bool{},
	}
	err := z.Object(z.member)
	if err == nil && z.formatVersion == "" {
		err = errors.New("it has no format_version")
	}
	if major, _, _ := strings.Cut(z.formatVersion, "."); err == nil && major != "0" && major != "1" {
		err = fmt.Errorf("its format_version is %.10q, and only 0 and 1 are known", z.formatVersion)
	}
	if err != nil {
		return Summary{}, &diagnose.Problem{
			Summary: "cannot read the engine's JSON form of the plan",
			Details: []string{err.Error()},
			Advice:  "If `env` sets TF_CLI_ARGS or TF_CLI_ARGS_show, remove it. If the engine is newer than this resource, update the resource or set `engine_version`.",
			Err:     err,
		}
	}
	return z.finish(), nil
}

func (z *summarizer) member(key string) error {
	switch key {
	case "format_version":
		return z.Decode(&z.formatVersion)
	case "terraform_version":
		return z.Decode(&z.engineVersion)
	case "applyable":
		return z.Decode(&z.applyable)
	case "output_changes":
		return z.Decode(&z.outputs)
	case "variables":
		z.summary.Variables = map[string]json.RawMessage{}
		return z.Object(func(name string) error {
			var variable struct{ Value json.RawMessage }
			err := z.Decode(&variable)
			if variable.Value != nil {
				z.summary.Variables[name] = variable.Value
			}
			return err
		})
	case "resource_changes":
		return z.changes(z.addChange)
	case "resource_drift":
		return z.changes(z.addDrift)
	case "action_invocations":
		return z.Array(func() error { z.anyAction = true; return z.Skip() })
	case "prior_state":
		return z.Object(z.priorState)
	}
	return z.Skip()
}

func (z *summarizer) changes(add func(address string, c resourceChange) error) error {
	return z.Array(func() error {
		var c resourceChange
		if err := z.Decode(&c); err != nil {
			return err
		}
		if c.Mode == tfjson.DataResourceMode {
			z.findPaths(c.Change.After, true)
			return nil
		}
		if c.Mode == ephemeralMode {
			return nil
		}
		z.summary.managed[c.Address] = true
		if c.Deposed != "" {
			return add(c.Address+deposedMark+c.Deposed+")", c)
		}
		if c.PreviousAddress != "" && c.PreviousAddress != c.Address {
			if z.summary.MovedFrom == nil {
				z.summary.MovedFrom = map[string]string{}
			}
			z.summary.MovedFrom[c.Address] = c.PreviousAddress
		}
		return add(c.Address, c)
	})
}

// ephemeralMode marks resources that are never stored. OpenTofu lists them among the changes.
const ephemeralMode tfjson.ResourceMode = "ephemeral"

const deposedMark = " (deposed "

func (z *summarizer) addChange(address string, c resourceChange) error {
	s, actions := &z.summary, c.Change.Actions
	z.anyResource = true
	if c.Change.Importing != nil {
		s.Import = append(s.Import, address)
	}
	if actions.NoOp() {
		return nil
	}
	z.planned[address] = c.changedAttributes()
	z.findPaths(c.Change.After, false)
	if actions.Replace() {
		s.Replace = append(s.Replace, address)
		return nil
	}
	lists := map[tfjson.Action]*[]string{
		tfjson.ActionCreate: &s.Create, tfjson.ActionUpdate: &s.Update,
		tfjson.ActionDelete: &s.Delete, tfjson.ActionForget: &s.Forget,
	}
	for _, action := range actions {
		list := lists[action]
		if list == nil {
			// Guards must not pass a change that they do not understand.
			return fmt.Errorf("it plans the unknown action %.20q for %s", action, address)
		}
		*list = append(*list, address)
	}
	return nil
}

func (z *summarizer) addDrift(address string, c resourceChange) error {
	changed := c.changedAttributes()
	if deleted := c.Change.Actions.Delete(); deleted || len(changed) > 0 {
		z.summary.drift[address] = drift{deleted: deleted}
		z.drifted[address] = changed
	}
	return nil
}

// changedAttributes leaves out those that are unknown until the apply, which
// the engine omits from After.
func (c resourceChange) changedAttributes() []string {
	var names []string
	for name, after := range c.Change.After {
		if !bytes.Equal(c.Change.Before[name], after) {
			names = append(names, name)
		}
	}
	return names
}

// priorState finds the data sources that planning has read, and the objects
// that a plan with targets does not list among its changes.
func (z *summarizer) priorState(key string) error {
	if key != "values" {
		return z.Skip()
	}
	return z.Object(func(key string) error {
		if key == "root_module" {
			return z.priorModule(0)
		}
		return z.Skip()
	})
}

func (z *summarizer) priorModule(depth int) error {
	const deepest = 1000
	return z.Object(func(key string) error {
		switch {
		case key == "child_modules" && depth < deepest:
			return z.Array(func() error { return z.priorModule(depth + 1) })
		case key == "resources":
			return z.Array(z.priorResource)
		}
		return z.Skip()
	})
}

func (z *summarizer) priorResource() error {
	var address string
	var mode tfjson.ResourceMode
	err := z.Object(func(key string) error {
		switch {
		case key == "address":
			return z.Decode(&address)
		case key == "mode":
			return z.Decode(&mode)
		case key == "values" && mode != tfjson.ManagedResourceMode:
			var values attributes
			err := z.Decode(&values)
			z.findPaths(values, true)
			return err
		}
		return z.Skip()
	})
	if mode == tfjson.ManagedResourceMode {
		z.summary.managed[address] = true
	}
	return err
}

var pathAttribute = lazy.Regexp(`path|file|dir|source|output|archive|zip|package`)

// findPaths may be generous: a value counts for nothing unless planning wrote a
// file of that name. With nested it looks into maps, such as the result of an
// external program.
func (z *summarizer) findPaths(values attributes, nested bool) {
	for name, raw := range values {
		var text string
		var inner attributes
		switch {
		case raw[0] == '{' && nested && json.Unmarshal(raw, &inner) == nil:
			z.findPaths(inner, false)
		case raw[0] == '"' && pathAttribute().MatchString(name) && json.Unmarshal(raw, &text) == nil:
			if text != "" && len(text) < 1024 && !strings.ContainsAny(text, "\n\x00") && !strings.Contains(text, "://") {
				z.paths[text] = true
			}
		}
	}
}

func (z *summarizer) finish() Summary {
	s := z.summary
	s.Paths = slices.Sorted(maps.Keys(z.paths))
	s.Move = slices.Collect(maps.Keys(s.MovedFrom))
	s.driftBlind = z.formatVersion == "0.1"
	for address, d := range s.drift {
		s.Drifted = append(s.Drifted, address)
		for _, name := range z.planned[address] {
			if slices.Contains(z.drifted[address], name) {
				d.undone = true
			} else if !d.deleted {
				d.configured = true
			}
		}
		s.drift[address] = d
	}
	for name, change := range z.outputs {
		if z.outputChanges(change) {
			s.Outputs = append(s.Outputs, name)
		}
	}
	s.normalize()

	// Any other plan lists every resource, if only to say that it stays as it is.
	refreshOnly := !z.anyResource && (z.applyable == nil || *z.applyable)
	s.HasChanges = len(s.Outputs) > 0 || z.anyAction || refreshOnly && len(s.Drifted) > 0 ||
		slices.ContainsFunc(s.categories(), func(c category) bool { return len(*c.addresses) > 0 })
	return s
}

func (z *summarizer) outputChanges(change outputChange) bool {
	// Terraform 0.13 lists every output as new and gives no earlier value, so
	// only one that waits for the apply is known to change.
	if strings.HasPrefix(z.engineVersion, "0.13.") {
		return string(change.AfterUnknown) == "true"
	}
	return !change.Actions.NoOp()
}
