package saved

import (
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/plan/plantest"
)

// checkedSample is what testdata/format-1-checks.tfstate holds. That file is never written again.
func checkedSample() Manifest {
	m := sample()
	m.Summary.FailedChecks = []plan.FailedCheck{{Address: "module.m[0].check.health", Messages: []string{"It is down."}}}
	m.PlanChecks = []plan.CheckResult{{Name: "policy", Failure: "failed (exit status 1)", Output: "FAIL - open\n1 test"}, {Name: "cost"}}
	return m
}

func TestResultsOfChecksStillOpen(t *testing.T) {
	assert.Equal(t, *open(t, plantest.Read(t, "testdata/format-1-checks.tfstate"), "").Manifest, checkedSample())
}

func TestLinkToTheBuild(t *testing.T) {
	for external, want := range map[string]string{
		"https://ci.test":              "https://ci.test/builds/7",
		"http://user:pw@ci.test/path/": "http://ci.test/path/builds/7",
		"ci.test":                      "",
		"":                             "",
	} {
		assert.Equal(t, Build{ID: "7", URL: external}.Link(), want)
	}
	assert.Equal(t, Build{URL: "https://ci.test"}.Link(), "")
}
