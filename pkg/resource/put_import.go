package resource

import (
	"context"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/vars"
)

// importResources imports what the state, as already read, does not hold.
func (p *put) importResources(ctx context.Context) error {
	var missing []vars.Import
	present := p.start.Addresses()
	for _, i := range p.imports {
		if !present[i.Address] {
			missing = append(missing, i)
		}
	}
	if skipped := len(p.imports) - len(missing); skipped > 0 {
		p.log.Printf("Skipping %s already in the state.", plural(skipped, "import"))
	}
	if len(missing) == 0 {
		return nil
	}
	defer p.log.Phase("Import")()
	for _, i := range missing {
		switch err := p.engine.Import(ctx, i.Address, i.ID, p.varFiles); {
		case err == nil:
			p.stateTouched = true
		case p.Action == config.Destroy && diagnose.KindOf(err) == diagnose.NothingToImport:
			p.log.Printf("%s is already gone.", i.Address)
		case !p.importedByRival(ctx, i.Address, err):
			return err
		}
	}
	return nil
}

// importedByRival reports whether an import failed only because another put made it first.
func (p *put) importedByRival(ctx context.Context, address string, failed error) bool {
	return diagnose.KindOf(failed) == diagnose.AlreadyManaged && p.readStart(ctx) == nil && p.start.Addresses()[address]
}
