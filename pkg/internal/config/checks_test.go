package config

import (
	"testing"

	"terraform-resource/internal/assert"
)

// Without its arguments, conftest prints its usage and exits with 0.
func TestNoPartOfAPlanCheckIsIgnored(t *testing.T) {
	for checks, fault := range map[string]string{
		`[{"name": "a", "run": "conftest", "args": ["test", "-"]}]`: "params.plan_checks[0].args is not one of name, run, warn_only",
		`[{"name": "a", "run": "true"}, null]`:                      "params.plan_checks[1].run is missing",
	} {
		_, err := decodePut(t, `"vars": {}`, `"plan_checks": `+checks)
		assert.Mentions(t, err, fault)
	}
}
