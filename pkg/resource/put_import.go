package resource

import (
	"context"
	"slices"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
)

// importResources sees to those entries of import_files that the state, as already read, does not hold.
func (p *put) importResources(ctx context.Context) error {
	present := p.start.Addresses()
	missing := slices.DeleteFunc(slices.Clone(p.imports), func(i module.Import) bool { return present[i.Address] })
	if skipped := len(p.imports) - len(missing); skipped > 0 {
		p.log.Printf("Skipping %s already in the state.", plural(skipped, "import"))
	}
	if len(missing) == 0 {
		return nil
	}
	if !p.PlanOnly {
		_, err := p.importNow(ctx, missing)
		return err
	}

	whyNot := p.engine.WhyNoImportBlocks(p.operation())
	if whyNot == "" {
		return p.importInPlan(missing)
	}
	written, err := p.importNow(ctx, missing)
	if written > 0 {
		p.log.Warnf("this put only plans, but it has written %s into the state, because %s. They stay there even if the plan is never run.",
			plural(written, "import"), whyNot)
	}
	return err
}

// importInPlan leaves the imports to the plan, which shows them and writes nothing.
func (p *put) importInPlan(imports []module.Import) error {
	own := p.module.Imported()
	var blocks []module.Import
	for _, i := range imports {
		if own[i.Address] { // the engine refuses two blocks for one address
			p.log.Printf("%s has an import block in the module, which is used instead of import_files.", i.Address)
		} else {
			blocks = append(blocks, i)
		}
	}
	undo, err := p.module.SetImports(blocks)
	p.finally(undo)
	return err
}

// importNow writes the objects into the state, one at a time, and returns how many it wrote.
func (p *put) importNow(ctx context.Context, imports []module.Import) (written int, err error) {
	defer p.log.Phase("Import")()
	for _, i := range imports {
		switch err := p.engine.Import(ctx, i.Address, i.ID, p.varFiles); {
		case err == nil:
			written++
			p.stateTouched = true
		case p.Action == config.Destroy && diagnose.KindOf(err) == diagnose.NothingToImport:
			p.log.Printf("%s is already gone.", i.Address)
		case !p.importedByRival(ctx, i.Address, err):
			return written, err
		}
	}
	return written, nil
}

// importedByRival reports whether an import failed only because another put made it first.
func (p *put) importedByRival(ctx context.Context, address string, failed error) bool {
	return diagnose.KindOf(failed) == diagnose.AlreadyManaged && p.readStart(ctx) == nil && p.start.Addresses()[address]
}
