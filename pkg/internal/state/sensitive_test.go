package state

import (
	"fmt"
	"strings"
	"testing"
)

func TestSensitiveAttributesAreSecrets(t *testing.T) {
	const index = `{"type": "index", "value": {"value": %s, "type": "any"}}`
	attribute := func(name string) string { return fmt.Sprintf(`{"type": "get_attr", "value": %q}`, name) }
	text := `{"version": 4, "resources": [{"mode": "managed", "type": "x", "name": "a", "provider": "provider.x", "instances": [{
		"index_key": 12345678901234567891, "attributes": {"id": 98765432109876543211, "pin": 12345678, "tags": {"a": "in a map", "b": "shown"}, "env": [{"type": "shown", "value": "in a block"}],
			"input": {"value": {"key": "in a dynamic value", "other": "shown"}, "type": ["object", {"key": "string"}]}},
		"sensitive_attributes": [[` + strings.Join([]string{
		attribute("pin"), attribute("gone"),
		attribute("tags") + "," + fmt.Sprintf(index, `"a"`),
		attribute("env") + "," + fmt.Sprintf(index, "0") + "," + attribute("value"),
		attribute("env") + "," + fmt.Sprintf(index, "1e30"),
		attribute("input") + "," + attribute("key"),
	}, "], [") + `]]}]}]}`
	snapshot, err := Decode(strings.NewReader(text), Whole)
	if err != nil {
		t.Fatal(err)
	}
	if !snapshot.Instances()[Instance{Address: "x.a[12345678901234567891]", ID: "98765432109876543211"}] {
		t.Errorf("a number has lost digits: %v", snapshot.Instances())
	}
	if got := strings.Join(snapshot.Secrets(), ", "); got != "12345678, in a map, in a block, in a dynamic value" {
		t.Error(got)
	}
}

func TestOnlyAWholeOutputMakesASecretPublic(t *testing.T) {
	snapshot, err := Decode(strings.NewReader(`{"version": 4, "outputs": {
		"a": {"value": "in-a-url", "sensitive": true}, "url": {"value": "postgres://app:in-a-url@db/app"},
		"b": {"value": "shown anyway", "sensitive": true}, "copy": {"value": "shown anyway"}}}`), Whole)
	if got := snapshot.Secrets(); err != nil || strings.Join(got, ", ") != "in-a-url" {
		t.Error(got, err)
	}
}
