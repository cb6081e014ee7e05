package plan

import (
	"bytes"
	"encoding/json"
	"io"

	"terraform-resource/pkg/internal/jsonscan"
	"terraform-resource/pkg/internal/secret"
)

// secretFinder collects the sensitive values while it walks the JSON form of a plan.
type secretFinder struct {
	in    *jsonscan.Scanner
	found []string
}

// Secrets returns the values that a plan's JSON form marks as sensitive, in resources, data
// sources, actions and outputs. The secrets among the variables are known from the module.
func Secrets(planJSON io.Reader) ([]string, error) {
	f := secretFinder{in: jsonscan.New(planJSON)}
	f.in.KeepLongStrings = true
	change := func() error { return f.in.Member("change", f.readMarked) }
	err := f.in.Pick(jsonscan.Members{
		"planned_values":     f.readValues,
		"prior_state":        func() error { return f.in.Member("values", f.readValues) },
		"resource_changes":   func() error { return f.in.Array(change) },
		"resource_drift":     func() error { return f.in.Array(change) },
		"output_changes":     f.readOutputs,
		"action_invocations": func() error { return f.in.Array(f.readMarked) },
	})
	return f.found, err
}

func (f *secretFinder) readValues() error {
	return f.in.Pick(jsonscan.Members{"outputs": f.readOutputs, "root_module": f.readModule})
}

func (f *secretFinder) readOutputs() error {
	return f.in.Object(func(string) error { return f.readMarked() })
}

func (f *secretFinder) readModule() error {
	return f.in.Pick(jsonscan.Members{
		"resources":     func() error { return f.in.Array(f.readMarked) },
		"child_modules": func() error { return f.in.Array(f.readModule) },
	})
}

// marksOf leads from a member that holds a value to the member beside it that holds its marks.
var marksOf = map[string]string{
	"before": "before_sensitive", "after": "after_sensitive",
	"values": "sensitive_values", "value": "sensitive", "config_values": "config_sensitive",
}

// readMarked reads one object that holds values and their marks.
func (f *secretFinder) readMarked() error {
	var members map[string]json.RawMessage
	if err := f.in.Decode(&members); err != nil {
		return err
	}
	for value, marks := range marksOf {
		// Most objects have no mark, and their values need no decoding.
		if bytes.Contains(members[marks], []byte("true")) {
			f.add(secret.Decode(string(members[value])), secret.Decode(string(members[marks])))
		}
	}
	return nil
}

// add follows marks, which have the shape of value, with true in the place of each sensitive part.
func (f *secretFinder) add(value, marks any) {
	switch marks := marks.(type) {
	case bool:
		if marks {
			f.found = append(f.found, secret.Marked(value)...)
		}
	case map[string]any:
		members, _ := value.(map[string]any)
		for name, inner := range marks {
			f.add(members[name], inner)
		}
	case []any:
		items, _ := value.([]any)
		for i := range min(len(items), len(marks)) {
			f.add(items[i], marks[i])
		}
	}
}
