package state

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"terraform-resource/internal/assert"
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
	if got := strings.Join(secretsOf(snapshot), ", "); got != "12345678, in a map, in a block, in a dynamic value" {
		t.Error(got)
	}
}

func TestOnlyAWholeOutputMakesASecretPublic(t *testing.T) {
	snapshot, err := Decode(strings.NewReader(`{"version": 4, "outputs": {
		"a": {"value": "in-a-url", "sensitive": true}, "url": {"value": "postgres://app:in-a-url@db/app"},
		"b": {"value": "shown anyway", "sensitive": true}, "copy": {"value": "shown anyway"}}}`), Whole)
	if got := secretsOf(snapshot); err != nil || strings.Join(got, ", ") != "in-a-url" {
		t.Error(got, err)
	}
}

func TestSecretsInsideAListOrObject(t *testing.T) {
	large := strings.Repeat("x", 3*pieceSize)
	document := `{"filler": "` + large + `", "password": "in a large document"}`
	value := map[string]any{"a": []any{"one\nline", 12345678, true, nil}, "b": map[string]any{"c": large}, "d": document}
	snapshot, err := Decode(strings.NewReader(`{"version": 4, "outputs": {"o": {"sensitive": true, "value": `+Text(value)+`}}}`), Whole)
	if got := strings.Join(secretsOf(snapshot), ""); err != nil || got != "one\nline12345678"+large+document+"in a large document" {
		t.Errorf("got %.40q, %v", got, err)
	}
}

func secretsOf(s *Snapshot) (all []string) {
	s.TellSecrets(func(secrets ...string) { all = append(all, secrets...) })
	return all
}

// The log keeps each secret once, so pieces that were cut elsewhere would be another copy.
func TestPiecesDoNotDependOnHowTheStateArrives(t *testing.T) {
	text := `{"version": 4, "outputs": {"o": {"sensitive": true, "value": "` + strings.Repeat("x", 3*pieceSize) + `"}}}`
	atOnce, err := Decode(strings.NewReader(text), Whole)
	assert.Must(t, err)
	byteByByte, err := Decode(iotest.OneByteReader(strings.NewReader(text)), Whole)
	assert.Must(t, err)
	assert.Equal(t, len(secretsOf(byteByByte)[0]), len(secretsOf(atOnce)[0]))
}
