package resource

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/inputs"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/saved"
	"terraform-resource/pkg/internal/toolchain"
	"terraform-resource/pkg/internal/vars"
)

const planAgain = "The plan is still in place. Run the plan job again"

func (p *put) verifyChecksum(checksum string) error {
	if p.PlanChecksumFile == "" {
		return nil
	}
	reviewed, err := vars.ReadName(p.buildDir, "plan_checksum_file", p.PlanChecksumFile)
	if err != nil || strings.EqualFold(reviewed, checksum) {
		return err
	}
	if len(reviewed) != len(checksum) { // it may be any file, so it is not shown
		reviewed = "something that is not a checksum"
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the saved plan for %q is not the one in plan_checksum_file", p.name),
		Details: []string{"reviewed  " + reviewed, "saved     " + checksum},
		Advice:  "A later plan has replaced it, and is still in place. Review that one, or run the plan job again.",
	}
}

// verify refuses a plan whose world has changed, and readies the engine that made it.
func (p *put) verify(ctx context.Context, saved savedPlan) error {
	if saved.Action != string(p.Action) {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan for %q is for action: %s, but this put has action: %s", p.name, saved.Action, p.Action),
			Advice:  "The plan is still in place. Give both puts the same `action`.",
		}
	}
	if err := p.verifyTargets(saved); err != nil {
		return err
	}
	if err := p.verifyLocation(saved); err != nil {
		return err
	}
	if !saved.foreign {
		if err := p.verifyInputs(saved.Manifest); err != nil {
			return err
		}
	}
	if err := p.usePlanEngine(ctx, saved.Manifest); err != nil {
		return err
	}
	if err := p.prepareAccess(); err != nil {
		return err
	}
	if err := p.readStart(ctx); err != nil {
		return err
	}
	if err := p.verifyState(saved); err != nil {
		return err
	}
	return p.preparePlanVariables(saved.stored)
}

// verifyTargets refuses to apply more than the put asks for: a plan cannot be narrowed.
func (p *put) verifyTargets(saved savedPlan) error {
	beyond := func(address string) bool { return !slices.Contains(p.Targets, address) }
	if len(p.Targets) == 0 || len(saved.Targets) > 0 && !slices.ContainsFunc(saved.Targets, beyond) {
		return nil
	}
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the saved plan for %q was not made with these `targets`", p.name),
		Advice:  "A plan is applied whole, and this one is still in place. Give `targets` to the put with `plan_only`.",
	}
}

func (p *put) verifyLocation(saved savedPlan) error {
	now := p.store.Location()
	if saved.foreign || maps.Equal(now, saved.Backend) {
		return nil
	}
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("the saved plan for %q was made against another backend", p.name),
		Advice:  "Applying it would write the state to the old place. " + planAgain + ".",
	}
	both := maps.Clone(now)
	maps.Copy(both, saved.Backend)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if now[key] != saved.Backend[key] {
			problem.Details = append(problem.Details, fmt.Sprintf("%s was %q and is now %q", key, saved.Backend[key], now[key]))
		}
	}
	return problem
}

func (p *put) usePlanEngine(ctx context.Context, m saved.Manifest) error {
	made, err := version.NewVersion(m.EngineVersion)
	if err != nil { // a foreign plan that does not tell; the engine itself will refuse a wrong version
		return p.chooseEngine(ctx)
	}
	kind := toolchain.Kind(m.Engine)
	if p.Engine != "" && p.Engine != m.Engine || !toolchain.Allows(p.EngineVersion, made) {
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan for %q was made by %s %s, which `engine` and `engine_version` now rule out", p.name, kind.Title(), made),
			Advice:  "Only the engine that made a plan can apply it. " + planAgain + ", or give both puts the same engine.",
		}
	}
	release, err := p.tools.Exact(ctx, kind, m.EngineVersion)
	if err != nil {
		return err
	}
	return p.useEngine(release, p.loadModule(kind))
}

func (p *put) verifyState(saved savedPlan) error {
	problem := &diagnose.Problem{Summary: fmt.Sprintf("the state of %q has changed since the plan was made", p.name), Advice: planAgain + "."}
	switch {
	case saved.Lineage == "" && (saved.foreign || p.start.Empty()): // planned against no state
		return nil
	case p.start == nil:
		problem.Details = []string{"it no longer exists"}
	case p.start.Lineage != saved.Lineage:
		problem.Details = []string{fmt.Sprintf("its lineage was %s and is now %s", cmp.Or(saved.Lineage, "not set"), p.start.Lineage)}
	case p.start.Serial != saved.Serial:
		problem.Details = []string{fmt.Sprintf("its serial was %d and is now %d", saved.Serial, p.start.Serial)}
	default:
		return nil
	}
	return problem
}

// verifyInputs compares the files with those that were planned, and puts back what travels with the plan.
func (p *put) verifyInputs(m saved.Manifest) error {
	changes, err := inputs.Changes(p.buildDir, p.around.ModuleDir, module.Dialect(m.Engine), m.Inputs)
	if err != nil {
		return err
	}
	var list []string
	for _, change := range changes {
		list = append(list, change.String())
	}
	switch {
	case len(changes) == 0:
	case p.OnChangedInputs == config.WarnOnChange:
		p.log.Warnf("these inputs differ from the plan's, and are used as they are now:\n  %s", strings.Join(list, "\n  "))
	case p.OnChangedInputs == config.RestoreOnChange:
		if err := inputs.RestoreInputs(p.buildDir, changes); err != nil {
			return err
		}
		p.log.Printf("Put back as they were when planned:\n  %s", strings.Join(list, "\n  "))
	default:
		return &diagnose.Problem{
			Summary: fmt.Sprintf("the saved plan for %q no longer matches its inputs", p.name),
			Details: list,
			Advice:  planAgain + ", or set `on_changed_inputs: restore`\nto apply with the files as they were when planned.",
		}
	}
	return inputs.RestoreGenerated(p.buildDir, p.around.ModuleDir, m.Inputs)
}
