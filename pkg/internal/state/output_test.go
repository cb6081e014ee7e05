package state

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
)

// withOutputs decodes a state that is indented and escaped as an engine's is.
func withOutputs(t interface{ Fatal(...any) }, values map[string]any) *Snapshot {
	outputs := map[string]any{}
	for name, value := range values {
		outputs[name] = map[string]any{"value": value, "sensitive": name == "secret"}
	}
	text, err := json.MarshalIndent(outputs, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := Decode(strings.NewReader(head+`"outputs": `+string(text)+`, "resources": []}`), Whole)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func TestLargeOutputsStayExact(t *testing.T) {
	const unit = "'é世😀<\n\\\"\u2028abc"
	text := strings.Repeat(unit, 3*pieceSize/len(unit))
	values := map[string]any{
		"secret": text, "empty": "", "null": nil,
		"nested":  map[string]any{"b": []any{text, json.Number("1.10"), nil, []any{}}, "a<": map[string]any{}},
		"escaped": json.RawMessage(`"` + strings.Repeat(`\ud83d\ude00\\u0041\ud83d.`, 40_000) + `"`),
	}
	snapshot := withOutputs(t, values)
	values["escaped"] = strings.Repeat("😀\\u0041\ufffd.", 40_000)

	var object, script strings.Builder
	_, scriptErr := snapshot.WriteShellScript(&script)
	if err := errors.Join(snapshot.WriteJSON(&object), scriptErr); err != nil {
		t.Fatal(err)
	}
	if object.String() != string(JSON(values))+"\n" {
		t.Error("the JSON differs")
	}
	for name, value := range values {
		if output := snapshot.Outputs[name]; output.Text() != Text(value) || output.Size != len(Text(value)) {
			t.Errorf("the text of %s differs", name)
		}
		if !strings.Contains(script.String(), name+"='"+strings.ReplaceAll(Text(value), "'", `'\''`)+"'\n") {
			t.Errorf("the script lacks %s", name)
		}
	}
	pieces := secretsOf(snapshot)
	if strings.Join(pieces, "") != text || slices.ContainsFunc(pieces, func(piece string) bool { return len(piece) < pieceSize }) {
		t.Error("the secrets are not the large pieces of the sensitive output")
	}

	if err := SameOutputs(snapshot.WithoutLargeValues(), snapshot); err != nil {
		t.Error(err)
	}
	values["secret"] = text + "."
	if SameOutputs(snapshot.WithoutLargeValues(), withOutputs(t, values).WithoutLargeValues()) == nil {
		t.Error("a change in a large output goes unnoticed")
	}
}

func TestOutputsOfOtherTools(t *testing.T) {
	snapshot, err := Decode(strings.NewReader(head+`"outputs": {"a": {"value": {"z": 1 , "a": "\/"}}, "b": {}}}`), Whole)
	if err != nil {
		t.Fatal(err)
	}
	if got := string(JSON(snapshot.OutputValues())); got != `{"a":{"a":"/","z":1},"b":null}` {
		t.Error(got)
	}
	for _, outputs := range []string{
		`[]`, `{"a": 1}`, `{"a": {"value": tru}}`, `{"a": {"value": "\x"}}`, `{"a": {"value": "cut`, `{"a": {"value": [1,]}}`, `{} {}`,
		`{"a": {"value": ` + strings.Repeat("[", 2*maxNesting) + strings.Repeat("]", 2*maxNesting) + `}}`,
	} {
		if _, err := Decode(strings.NewReader(head+`"outputs": `+outputs+`}`), Whole); !errors.Is(err, ErrDamaged) {
			t.Errorf("%.40s: got %v", outputs, err)
		}
	}
}
