package saved

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/plan/plantest"
)

// Plans are found by these names, so they must never change.
func TestWorkspace(t *testing.T) {
	for name, want := range map[string]string{
		"":                      "prod-plan",
		"3":                     "prod-plan-3",
		"fix-rule":              "prod-plan-fix-rule",
		"Fix/Rule":              "prod-plan-fix-rule-e44103178e",
		"x-plan":                "prod-plan-x-66cf10de21",
		"../..":                 "prod-plan-0cfd1c96cb",
		strings.Repeat("a", 60): "prod-plan-11ee391211",
	} {
		assert.Equal(t, ID{Environment: "prod", Name: name}.Workspace(), want)
	}
}

func TestNoTwoPlansShareAWorkspace(t *testing.T) {
	owners := map[string]ID{}
	for _, environment := range []string{"a", "a-plan", "a-plan-b", "a-plan-plan", "plan", "a-b"} {
		for _, name := range []string{"", "b", "B", "plan", "plan-b", "b-plan", "b-plan-b", "b/plan", "b-", "é"} {
			id := ID{Environment: environment, Name: name}
			if other, taken := owners[id.Workspace()]; taken {
				t.Errorf("%+v and %+v are both in %s", id, other, id.Workspace())
			}
			owners[id.Workspace()] = id
			owner, _ := EnvironmentOf(id.Workspace())
			assert.Equal(t, owner, environment)
		}
	}
}

var sampleLabel = Label{Name: "Fix/Rule", State: "0123456789abcdef0123456789abcdef", Created: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}

func TestLabelledPlansStillOpen(t *testing.T) {
	labelled := sample()
	labelled.Label = sampleLabel
	for _, state := range [][]byte{plantest.Read(t, "testdata/format-1-labelled.tfstate"), encode(t, labelled, fixturePassphrase)} {
		checkSample(t, state, fixturePassphrase)
		label, err := ReadLabel(bytes.NewReader(state))
		assert.Must(t, err)
		assert.Equal(t, label, sampleLabel)
		outputs, types, err := Contents(bytes.NewReader(state))
		assert.Must(t, err)
		assert.Equal(t, Holds(outputs, types), true)
	}
}

// An earlier release takes a state with any further output for a real environment.
func TestUnnamedPlanHasNoLabel(t *testing.T) {
	unnamed := sample()
	unnamed.Label.Created = unnamed.Created
	outputs, _, err := Contents(bytes.NewReader(encode(t, unnamed, "")))
	assert.Must(t, err)
	assert.Equal(t, outputs, []string{planOutput, jsonOutput, manifestOutput})
}
