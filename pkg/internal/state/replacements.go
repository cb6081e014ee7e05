package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

// published lists the providers in HashiCorp's own namespace that legacy state can name.
var published = []string{
	"ad", "archive", "aws", "awscc", "azuread", "azurerm", "azurestack", "boundary", "cloudinit", "consul",
	"dns", "external", "google", "google-beta", "googleworkspace", "hcp", "hcs", "helm", "http", "kubernetes",
	"local", "nomad", "null", "random", "template", "tfe", "time", "tls", "vault", "vsphere",
}

// Migration is one entry of provider_migrations.
type Migration struct{ From, To Provider }

// Covers reports whether the entry applies to an address in state. An entry
// without a host covers both default registries.
func (m Migration) Covers(p Provider) bool {
	if m.From.Namespace != p.Namespace || m.From.Type != p.Type {
		return false
	}
	onDefault := p.Host == "" || p.Host == TerraformRegistry || p.Host == OpenTofuRegistry
	return p.Legacy() || m.From.Host == p.Host || m.From.Host == "" && onDefault
}

// Requirement is a source in required_providers.
type Requirement struct{ Source, File string }

// Replacement is one run of `state replace-provider`.
type Replacement struct {
	From, To Provider
	Reason   string
}

// Unmapped reports whether s has a legacy provider that migrations do not settle.
func Unmapped(s *Snapshot, migrations []Migration) bool {
	return slices.ContainsFunc(s.Providers(), func(p Provider) bool {
		_, mapped := migrate(p, migrations)
		return p.Legacy() && !mapped
	})
}

// Replacements decides where each legacy or migrated provider of s moves, for
// the engine whose default registry is given. It fails unless every one is certain.
func Replacements(s *Snapshot, requirements []Requirement, migrations []Migration, registry string) ([]Replacement, error) {
	var all []Replacement
	var faults, entries []string
	seen := map[Provider]bool{}
	for _, from := range s.Providers() {
		if from = from.On(registry); seen[from] {
			continue
		}
		seen[from] = true

		if to, ok := migrate(from, migrations); ok {
			if to = to.On(registry); to != from {
				all = append(all, Replacement{from, to, "provider_migrations"})
			}
			continue
		}
		if !from.Legacy() {
			continue
		}
		switch found := candidates(from, requirements, registry); len(found) {
		case 1:
			if to, ok := migrate(found[0].To, migrations); ok {
				found[0].To, found[0].Reason = to.On(registry), "provider_migrations"
			}
			all = append(all, found[0])
			continue
		case 0:
			faults = append(faults, fmt.Sprintf("%s: no required_providers entry has a source of this type, and HashiCorp does not publish it", from.Type))
		default:
			var choices []string
			for _, c := range found {
				choices = append(choices, fmt.Sprintf("%s (%s)", c.To, c.Reason))
			}
			faults = append(faults, fmt.Sprintf("%s: could be %s", from.Type, strings.Join(choices, " or ")))
		}
		entries = append(entries, fmt.Sprintf("    %s: NAMESPACE/%[1]s", from.Type))
	}
	if len(faults) > 0 {
		return nil, &diagnose.Problem{
			Summary: "the state names legacy providers whose new address is not certain",
			Details: faults,
			Advice:  "Add this to the put's params, with the namespace that publishes each provider:\n\n  provider_migrations:\n" + strings.Join(entries, "\n"),
		}
	}
	slices.SortFunc(all, func(a, b Replacement) int { return cmp.Compare(a.From.String(), b.From.String()) })
	return all, nil
}

func migrate(p Provider, migrations []Migration) (Provider, bool) {
	for _, m := range migrations {
		if m.Covers(p) {
			return m.To, true
		}
	}
	return Provider{}, false
}

// candidates returns the distinct addresses that a legacy provider may have today.
func candidates(from Provider, requirements []Requirement, registry string) []Replacement {
	var found []Replacement
	for _, requirement := range requirements {
		to, err := ParseProvider(requirement.Source)
		to = to.On(registry)
		known := slices.ContainsFunc(found, func(r Replacement) bool { return r.To == to })
		if err == nil && !to.Legacy() && to.Type == from.Type && !known {
			found = append(found, Replacement{from, to, "required_providers in " + requirement.File})
		}
	}
	switch {
	case len(found) > 0:
		return found
	case from.Type == builtIn.Type:
		return []Replacement{{from, builtIn, "built into the engine"}}
	case slices.Contains(published, from.Type):
		return []Replacement{{from, Provider{registry, "hashicorp", from.Type}, "published by HashiCorp"}}
	}
	return nil
}

func (r Replacement) String() string { return fmt.Sprintf("%s -> %s (%s)", r.From, r.To, r.Reason) }
