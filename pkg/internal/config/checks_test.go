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

func TestACheckNamesItsFiles(t *testing.T) {
	for line, want := range map[string]bool{
		"sh main/policy/*.sh": true, "sh $PWD/main/policy/check.sh": true, "sh ./main/policy/check.sh>&2": true,
		"conftest --policy=main/policy/": true, "conftest --namespace main": false, "cat main/pol": false,
	} {
		if got := (PlanCheck{Run: []string{"sh", "-c", line}}).Names("main/policy/check.sh"); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}
