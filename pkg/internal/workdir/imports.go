package workdir

import (
	"cmp"
	"context"
	"slices"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
	"terraform-resource/pkg/internal/vars"
)

// Imports reads import_files.
func (s *Source) Imports() ([]state.Import, error) {
	return vars.ReadImports(s.BuildDir, s.root.ImportFiles)
}

// notIn returns the imports that a state does not hold yet.
func (r *Root) notIn(before *state.Snapshot, imports []state.Import) []state.Import {
	present := before.Addresses()
	missing := slices.DeleteFunc(slices.Clone(imports), func(i state.Import) bool { return present[i.Address] })
	if skipped := len(imports) - len(missing); skipped > 0 {
		r.Log.Printf("Skipping %s already in the state.", buildlog.Count(skipped, "import"))
	}
	return missing
}

// Import writes the objects that the state lacks into it, one at a time.
func (r *Root) Import(ctx context.Context, env store.Environment, imports []state.Import, op engine.Operation) (all engine.Result) {
	missing := r.notIn(env.Before, imports)
	if len(missing) == 0 {
		return all
	}
	defer r.Log.Phase("Import")()
	for _, i := range missing {
		all = all.Then(r.engine.Import(ctx, i.Address, i.ID, op.VarFiles))
		switch kind := diagnose.KindOf(all.Err); {
		case all.Err == nil:
		case kind == diagnose.NothingToImport && op.Mode == engine.Destroy:
			r.Log.Printf("%s is already gone.", i.Address)
		case kind == diagnose.AlreadyManaged && holds(ctx, env, i.Address): // another put has imported it first
		default:
			return all
		}
	}
	return all.Ending(nil)
}

func holds(ctx context.Context, env store.Environment, address string) bool {
	now, err := env.Reopen(ctx)
	return err == nil && now.Before.Addresses()[address]
}

// sortedImports are those that the state lacks, by whether a plan can hold them. whyNot speaks of the others.
type sortedImports struct {
	inPlan, others []state.Import
	whyNot         string
}

func (r *Root) sortImports(env store.Environment, imports []state.Import, op engine.Operation) sortedImports {
	whyNone := r.engine.WhyNoImportBlocks(op)
	sorted := sortedImports{whyNot: cmp.Or(whyNone, "the module's own import block computes its addresses and may have the same ones")}
	own := r.module.ImportTargets()
	for _, i := range r.notIn(env.Before, imports) {
		// The engine refuses two blocks for one address.
		switch {
		case whyNone == "" && own.Addresses[i.Address]:
			r.Log.Printf("%s has an import block in the module, which is used instead of import_files.", i.Address)
		case whyNone == "" && !own.MayCompute(i.Address):
			sorted.inPlan = append(sorted.inPlan, i)
		default:
			sorted.others = append(sorted.others, i)
		}
	}
	return sorted
}

// ImportInPlan leaves the imports to the plan, which shows them and writes nothing, and returns
// those for which it added a block. Where a plan cannot hold them, it imports them now and says so.
func (r *Root) ImportInPlan(ctx context.Context, env store.Environment, imports []state.Import, op engine.Operation) ([]state.Import, engine.Result) {
	sorted := r.sortImports(env, imports, op)
	run := r.Import(ctx, env, sorted.others, op)
	if written := len(run.Progress.Imported); written > 0 {
		r.Log.Warnf("this put only plans, but it has written %s into the state, because %s. They stay there even if the plan is never run.",
			buildlog.Count(written, "import"), sorted.whyNot)
	}
	if run.Err != nil {
		return nil, run
	}
	return sorted.inPlan, run.Ending(r.addImportBlocks(sorted.inPlan))
}

// ImportOnlyInPlan is ImportInPlan for a put that must not write the state before its plan has been reviewed.
func (r *Root) ImportOnlyInPlan(env store.Environment, imports []state.Import, op engine.Operation) ([]state.Import, engine.Result) {
	sorted := r.sortImports(env, imports, op)
	if len(sorted.others) == 0 {
		return sorted.inPlan, engine.Result{Err: r.addImportBlocks(sorted.inPlan)}
	}
	problem := &diagnose.Problem{
		Summary: "`import_files` would have to write the state before the plan, because " + sorted.whyNot,
		Advice:  "This put writes nothing that has not been reviewed. Import them with a plain apply, or remove them from `import_files`.",
	}
	for _, i := range sorted.others {
		problem.Details = append(problem.Details, i.Address)
	}
	return nil, engine.Result{Err: problem}
}

// addImportBlocks adds a file of import blocks to the module. The put that applies
// a saved plan adds it too, because the module may list or hash its own files.
func (r *Root) addImportBlocks(imports []state.Import) error {
	if len(imports) == 0 {
		return nil
	}
	undo, err := r.module.SetImports(imports)
	r.onClose(undo)
	return err
}
