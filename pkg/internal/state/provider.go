package state

import (
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/zclconf/go-cty/cty"
)

// The engines' default registries.
const (
	TerraformRegistry = "registry.terraform.io"
	OpenTofuRegistry  = "registry.opentofu.org"
)

const legacyNamespace = "-"

var builtIn = Provider{Host: "terraform.io", Namespace: "builtin", Type: "terraform"}

// Provider is a provider's address. An empty Host means the engine's default registry.
type Provider struct{ Host, Namespace, Type string }

// Legacy reports whether the address dates from before providers had namespaces.
func (p Provider) Legacy() bool { return p.Namespace == legacyNamespace }

func (p Provider) String() string {
	return strings.TrimPrefix(p.Host+"/"+p.Namespace+"/"+p.Type, "/")
}

// On fills in the default registry.
func (p Provider) On(registry string) Provider {
	if p.Host == "" {
		p.Host = registry
	}
	return p
}

var errAddress = errors.New("expected a provider address such as hashicorp/aws")

// ParseProvider reads HOST/NAMESPACE/TYPE, NAMESPACE/TYPE, or a bare legacy name.
func ParseProvider(text string) (Provider, error) {
	parts := strings.Split(strings.ToLower(strings.TrimSpace(text)), "/")
	if len(parts) == 1 {
		parts = []string{legacyNamespace, parts[0]}
	}
	if len(parts) == 2 {
		parts = append([]string{""}, parts...)
	} else if len(parts) != 3 || parts[0] == "" {
		return Provider{}, errAddress
	}
	p := Provider{Host: parts[0], Namespace: parts[1], Type: parts[2]}

	// The library allows a legacy address on Terraform's registry only.
	probe := p.On(TerraformRegistry)
	if p.Legacy() {
		probe.Namespace = "legacy"
	}
	if _, err := tfaddr.ParseProviderSource(probe.String()); err != nil {
		return Provider{}, errAddress
	}
	return p, nil
}

// parseProviderConfig reads the "provider" of a stored resource: any modules,
// then provider["ADDRESS"] or the legacy provider.NAME, then any alias.
func parseProviderConfig(text string) (Provider, error) {
	steps, err := parseTraversal(text)
	for len(steps) > 2 && stepName(steps[0]) == "module" {
		steps = steps[2:]
	}
	if err != nil || len(steps) < 2 || stepName(steps[0]) != "provider" {
		return Provider{}, errAddress
	}
	if index, ok := steps[1].(hcl.TraverseIndex); ok && index.Key.Type() == cty.String {
		return ParseProvider(index.Key.AsString())
	}
	switch name := stepName(steps[1]); name {
	case "":
		return Provider{}, errAddress
	case builtIn.Type: // engines upgrade this one as they read
		return builtIn, nil
	default:
		return Provider{Namespace: legacyNamespace, Type: name}, nil
	}
}

// stepName is empty for a step in brackets.
func stepName(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseRoot:
		return step.Name
	case hcl.TraverseAttr:
		return step.Name
	}
	return ""
}

// Providers returns the distinct providers, in the order of first use.
func (s *Snapshot) Providers() []Provider {
	if s == nil {
		return nil
	}
	var all []Provider
	seen := map[Provider]bool{}
	for _, resource := range s.Resources {
		if !seen[resource.Provider] {
			seen[resource.Provider] = true
			all = append(all, resource.Provider)
		}
	}
	return all
}

// ForeignLegacy returns a legacy address that is spelt with another engine's
// registry. OpenTofu refuses such a state, and Terraform silently drops the
// resources concerned.
func (s *Snapshot) ForeignLegacy(registry string) (Provider, bool) {
	for _, p := range s.Providers() {
		if p.Legacy() && p.On(registry).Host != registry {
			return p, true
		}
	}
	return Provider{}, false
}

// MayHideOpenTofuLegacy reports whether a snapshot, as Terraform printed it,
// could have lost resources that way. A provider from Terraform's registry and
// none from OpenTofu's shows that Terraform wrote the state last.
func (s *Snapshot) MayHideOpenTofuLegacy() bool {
	if s == nil || s.Serial <= 1 {
		return false
	}
	hosts := map[string]bool{}
	for _, p := range s.Providers() {
		hosts[p.Host] = true
	}
	return hosts[OpenTofuRegistry] || !hosts[TerraformRegistry]
}
