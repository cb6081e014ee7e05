package plan

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/jsonscan"
)

// summarizer collects a Summary while it walks the JSON form of a plan.
type summarizer struct {
	in      *jsonscan.Scanner
	summary Summary
	// head holds the plan's versions. Its lists stay empty, since they are read one element at a time.
	head tfjson.Plan
	// applyable is true for engines that are too old to say.
	applyable    bool
	hasResources bool
	// planned gives the names of the attributes that the plan changes, by address.
	planned map[string][]string
	// drifted gives those that changed outside.
	drifted map[string][]string
	paths   map[string]bool
	// other gives the addresses for each action that we do not know.
	other map[string][]string
}

// Summarize reads the output of `show -json` for a plan, one resource at a
// time. It ignores whatever follows the first JSON value. On Terraform 0.13, a
// change to outputs alone shows only in the exit status of the plan command.
func Summarize(planJSON io.Reader) (Summary, error) {
	z := summarizer{
		in: jsonscan.New(planJSON), applyable: true,
		planned: map[string][]string{}, drifted: map[string][]string{}, paths: map[string]bool{}, other: map[string][]string{},
		summary: Summary{
			MovedFrom: map[string]string{}, Variables: map[string]json.RawMessage{},
			managed: map[string]bool{}, drift: map[string]drift{},
		},
	}
	if err := z.readPlan(); err != nil {
		return Summary{}, &diagnose.Problem{
			Summary: "cannot read the engine's JSON form of the plan",
			Details: []string{err.Error()},
			Advice:  "If `env` sets TF_CLI_ARGS or TF_CLI_ARGS_show, remove it. If the engine is newer than this resource, update the resource or set `engine_version`.",
			Err:     err,
		}
	}
	return z.finish(), nil
}

func (z *summarizer) readPlan() error {
	variable := func(name string) error { return readVariable(z.in, name, z.summary.Variables) }
	priorValues := func() error { return z.in.Member("root_module", z.readPriorModule) }
	err := z.in.Pick(jsonscan.Members{
		"format_version":     z.in.Into(&z.head.FormatVersion),
		"terraform_version":  z.in.Into(&z.head.TerraformVersion),
		"output_changes":     func() error { return z.in.Object(z.readOutput) },
		"applyable":          z.in.Into(&z.applyable),
		"variables":          func() error { return z.in.Object(variable) },
		"action_invocations": func() error { return z.in.Array(z.readAction) },
		"checks":             func() error { return z.in.Array(z.readCheck) },
		"resource_changes":   func() error { return z.readChanges(z.addChange) },
		"resource_drift":     func() error { return z.readChanges(z.addDrift) },
		"prior_state":        func() error { return z.in.Member("values", priorValues) },
	})
	if err != nil {
		return err
	}
	return z.head.Validate()
}

// ephemeralMode marks resources that are never stored. OpenTofu lists them among the changes.
const ephemeralMode tfjson.ResourceMode = "ephemeral"

const deposedMark = " (deposed "

// readChanges calls add for each managed object in a list of changes.
func (z *summarizer) readChanges(add func(address string, change resourceChange) error) error {
	return z.in.Array(func() error {
		var change resourceChange
		if err := change.read(z.in); err != nil {
			return err
		}
		address := change.Address
		switch {
		case change.Mode == ephemeralMode:
			return nil
		case change.Mode == tfjson.DataResourceMode:
			z.findDataPaths(change.after)
			return nil
		case change.DeposedKey != "":
			address += deposedMark + change.DeposedKey + ")"
		case change.PreviousAddress != "" && change.PreviousAddress != address:
			z.summary.MovedFrom[address] = change.PreviousAddress
		}
		z.summary.managed[change.Address] = true
		return add(address, change)
	})
}

func (z *summarizer) addChange(address string, change resourceChange) error {
	s, actions := &z.summary, change.Change.Actions
	z.hasResources = true
	if change.Change.Importing != nil {
		s.Import = append(s.Import, address)
	}
	if actions.NoOp() {
		return nil
	}
	z.planned[address] = change.changedAttributes()
	z.findPaths(change.after)
	if actions.Replace() {
		s.Replace = append(s.Replace, address)
		return nil
	}
	lists := map[tfjson.Action]*[]string{
		tfjson.ActionCreate: &s.Create, tfjson.ActionUpdate: &s.Update,
		tfjson.ActionDelete: &s.Delete, tfjson.ActionForget: &s.Forget,
	}
	if slices.ContainsFunc(actions, func(action tfjson.Action) bool { return lists[action] == nil }) {
		words := inWords(actions)
		z.other[words] = append(z.other[words], address)
		return nil
	}
	for _, action := range actions {
		*lists[action] = append(*lists[action], address)
	}
	return nil
}

func inWords(actions tfjson.Actions) string {
	var words []string
	for _, action := range actions {
		words = append(words, string(action))
	}
	return strings.Join(words, " and ")
}

func (z *summarizer) addDrift(address string, change resourceChange) error {
	deleted, changed := change.Change.Actions.Delete(), change.changedAttributes()
	if deleted || len(changed) > 0 {
		z.summary.drift[address] = drift{deleted: deleted}
		z.drifted[address] = changed
	}
	return nil
}

func (z *summarizer) readAction() error {
	var trigger string
	readTrigger := func() error { return z.in.Member("triggering_resource_address", z.in.Into(&trigger)) }
	err := z.in.Member("lifecycle_action_trigger", readTrigger)
	z.summary.actionTriggers = append(z.summary.actionTriggers, trigger)
	return err
}

func (z *summarizer) readOutput(name string) error {
	var unknown json.RawMessage
	change := tfjson.Change{Before: &ignored{}, After: &ignored{}, AfterUnknown: &unknown}
	err := z.in.Decode(&change)
	changes := !change.Actions.NoOp()
	// Terraform 0.13 lists every output as new and gives no earlier value, so only one that
	// waits for the apply is known to change. A plan gives its version before its outputs.
	if strings.HasPrefix(z.head.TerraformVersion, "0.13.") {
		changes = string(unknown) == "true"
	}
	if changes {
		z.summary.Outputs = append(z.summary.Outputs, name)
	}
	return err
}

// readPriorModule finds the data sources that planning has read, and the objects
// that a plan with targets does not list among its changes.
func (z *summarizer) readPriorModule() error {
	return z.in.Pick(jsonscan.Members{
		"child_modules": func() error { return z.in.Array(z.readPriorModule) },
		"resources":     func() error { return z.in.Array(z.readPriorResource) },
	})
}

func (z *summarizer) readPriorResource() error {
	var resource tfjson.StateResource
	var values attributes
	err := z.in.Pick(jsonscan.Members{
		"address": z.in.Into(&resource.Address),
		"mode":    z.in.Into(&resource.Mode),
		"values": func() error {
			// The engines write the mode first, so most of a state need not be decoded.
			if resource.Mode == tfjson.ManagedResourceMode {
				return z.in.Skip()
			}
			return z.in.Decode(&values)
		},
	})
	if resource.Mode == tfjson.ManagedResourceMode {
		z.summary.managed[resource.Address] = true
	}
	z.findDataPaths(values)
	return err
}

var pathAttribute = lazy.Regexp(`path|file|dir|source|output|archive|zip|package`)

// findPaths may be generous: a value counts for nothing unless planning wrote a file of that name.
func (z *summarizer) findPaths(values attributes) {
	for name, raw := range values {
		var text string
		if raw[0] != '"' || !pathAttribute().MatchString(name) || json.Unmarshal(raw, &text) != nil {
			continue
		}
		if text != "" && len(text) < 1024 && !strings.ContainsAny(text, "\n\x00") && !strings.Contains(text, "://") {
			z.paths[text] = true
		}
	}
}

// findDataPaths also looks into the maps of a data source, such as the result of an external program.
func (z *summarizer) findDataPaths(values attributes) {
	z.findPaths(values)
	for _, raw := range values {
		var inner attributes
		if raw[0] == '{' && json.Unmarshal(raw, &inner) == nil {
			z.findPaths(inner)
		}
	}
}

func (z *summarizer) finish() Summary {
	s := z.summary
	s.Paths = slices.Sorted(maps.Keys(z.paths))
	s.Move = slices.Collect(maps.Keys(s.MovedFrom))
	s.Drifted = slices.Collect(maps.Keys(s.drift))
	s.reportsNoDrift = z.head.FormatVersion == "0.1"
	for address, d := range s.drift {
		for _, name := range z.planned[address] {
			if slices.Contains(z.drifted[address], name) {
				d.undone = true
			} else if !d.deleted {
				d.configured = true
			}
		}
		s.drift[address] = d
	}
	for _, action := range slices.Sorted(maps.Keys(z.other)) {
		s.Other = append(s.Other, OtherChanges{Action: action, Addresses: z.other[action]})
	}
	s.normalize()

	// A plan lists every resource, if only to say that it stays as it is, unless it is made with -refresh-only.
	s.refreshOnly = !z.hasResources && z.applyable
	s.HasChanges = s.listsChanges()
	return s
}
