package saved

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/plan/plantest"
)

func TestWhatAPlanFileTells(t *testing.T) {
	plantest.Each(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		dir := plantest.Files{"main.tf": `resource "null_resource" "a" {}`}.Write(t, t.TempDir())
		plantest.Run(t, engine, dir, "init")
		planFile := func(flags ...string) *bytes.Reader {
			file, _ := plantest.Plan(t, engine, dir, flags...)
			return bytes.NewReader(file)
		}

		first := planFile()
		if lineage, serial, ok := Prior(first, first.Size()); lineage != "" || serial != 0 || !ok {
			t.Errorf("first plan: Prior = %q, %d, %v", lineage, serial, ok)
		}

		plantest.Run(t, engine, dir, "apply", "-auto-approve")
		var state struct {
			Lineage string
			Serial  uint64
		}
		if err := json.Unmarshal(plantest.Read(t, dir, "terraform.tfstate"), &state); err != nil {
			t.Fatal(err)
		}
		second := planFile()
		if lineage, serial, ok := Prior(second, second.Size()); lineage != state.Lineage || serial != state.Serial || !ok {
			t.Errorf("Prior = %q, %d, %v; state has %v", lineage, serial, ok, state)
		}
		version, _ := EngineVersion(second, second.Size())
		assert.Equal(t, version, engine.Version)
		assert.Equal(t, IsDestroy(second, second.Size()), false)

		destroy := planFile("-destroy")
		assert.Equal(t, IsDestroy(destroy, destroy.Size()), engine != testenv.Terraform013)
	})
}

func TestEnginesKeepASavedPlan(t *testing.T) {
	plantest.Each(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		dir := t.TempDir()
		for _, passphrase := range []string{"", fixturePassphrase} {
			plantest.Files{"pushed": string(encode(t, sample(), passphrase))}.Write(t, dir)
			plantest.Run(t, engine, dir, "state", "push", "-force", "pushed")
			pulled := plantest.Run(t, engine, dir, "state", "pull")
			checkSample(t, slices.Concat(pulled, []byte("\nWarning: text after the state\n")), passphrase)
			checkSample(t, plantest.Read(t, dir, "terraform.tfstate"), passphrase)
		}
	})
}
