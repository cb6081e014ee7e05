package examples

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

var schema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(filepath.Join(testenv.Root(), "docs", "schema.json"))
})

// conforms holds a source, params or get_params against docs/schema.json.
func conforms(t testenv.T, section string, keys any) error {
	compiled, err := schema()
	harness.Must(t, err)
	return compiled.Validate(harness.DecodeJSON[any](t, harness.EncodeJSON(t, harness.Map{section: keys})))
}

// filledSection fills in the variables of a section. It must conform both as an editor sees it and as the binaries do.
func filledSection(t testenv.T, section string, written harness.Map, lookUp func(name string) any) harness.Map {
	filled := fillMap(written, lookUp)
	if written != nil {
		harness.Must(t, conforms(t, section, written))
	}
	harness.Must(t, conforms(t, section, filled))
	return filled
}

func TestSchemaRefusesAMisspeltKey(t *testing.T) {
	if conforms(t, "params", harness.Map{"plan_onyl": true}) == nil {
		t.Error("the schema accepts a misspelt key")
	}
}
