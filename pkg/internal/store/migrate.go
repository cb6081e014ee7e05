package store

import (
	"context"
	"fmt"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
)

// Migrate replaces provider addresses in the state, and reads the result back. Each replacement is a write
// of its own, so a migration that is cut off leaves less for the next put. registry is the engine's default host.
func (e Environment) Migrate(ctx context.Context, replacements []state.Replacement, registry string) (Environment, error) {
	log := e.access.Log
	log.Printf("Migrating %s in the state:", buildlog.Count(len(replacements), "provider"))
	if err := e.home.Replace(ctx, e.Name, replacements); err != nil {
		return e, err
	}
	migrated, err := e.Reopen(ctx)
	if err != nil {
		return e, err
	}
	before, after := e.Before, migrated.Before

	difference := state.SameObjects(before, after)
	// More writes than replacements mean that a rival put has migrated the same state and gone on to apply.
	overtaken := after != nil && after.Lineage == before.Lineage && after.Serial > before.Serial+uint64(len(replacements))
	if difference != nil && overtaken {
		log.Printf("Another run has also written the state meanwhile.")
		difference = nil
	}
	for _, provider := range after.Providers() {
		for _, r := range replacements {
			if r.From == provider.On(registry) {
				difference = fmt.Errorf("%s is still in it", provider)
			}
		}
	}
	if difference != nil {
		return e, &diagnose.Problem{
			Summary: fmt.Sprintf("the state of %q is not as expected after migrating its providers", e.Label()),
			Details: []string{difference.Error()},
			Advice:  fmt.Sprintf("Compare it with the backend's copy of serial %d before you run the put again.", before.Serial),
		}
	}
	log.Printf("Read back: the same lineage, %s.", buildlog.Count(len(after.Instances()), "resource instance"))
	migrated.Rewritten = true
	return migrated, nil
}
