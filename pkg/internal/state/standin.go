package state

import (
	"fmt"
	"strings"
)

// ProvidersAfter returns the providers that s will name once the replacements are made.
func ProvidersAfter(s *Snapshot, replacements []Replacement, registry string) []Provider {
	moved := map[Provider]Provider{}
	for _, r := range replacements {
		moved[r.From] = r.To
	}
	var all []Provider
	for _, provider := range s.Providers() {
		provider = provider.On(registry)
		if to, ok := moved[provider]; ok {
			provider = to
		}
		all = append(all, provider)
	}
	return all
}

// Requiring returns a state that is good for one thing: it makes init install the providers.
func Requiring(providers []Provider) []byte {
	var resources []string
	for i, provider := range providers {
		address := JSON(fmt.Sprintf("provider[%q]", provider))
		resources = append(resources, fmt.Sprintf(
			`{"mode":"managed","type":"stand_in","name":"n%d","provider":%s,"instances":[{"attributes":{}}]}`, i, address))
	}
	return fmt.Appendf(nil, `{"version":4,"terraform_version":"0.13.0","serial":1,"lineage":"stand-in","resources":[%s]}`, strings.Join(resources, ","))
}
