package saved

import (
	"io"
	"slices"

	"terraform-resource/pkg/internal/jsonscan"
)

// The outputs of a state that holds a plan. The predecessor writes the first two.
const (
	planOutput     = "plan_content"
	jsonOutput     = "plan_content_json"
	manifestOutput = "plan_manifest"
	labelOutput    = "plan_about"
)

func isPlanOutput(name string) bool {
	return name == planOutput || name == jsonOutput || name == manifestOutput
}

// Holds reports whether a state with these outputs and resource types is a
// saved plan, ours or the predecessor's. An empty state is not.
func Holds(outputNames, resourceTypes []string) bool {
	foreignOutput := slices.ContainsFunc(outputNames, func(name string) bool { return !isPlanOutput(name) && name != labelOutput })
	foreignType := slices.ContainsFunc(resourceTypes, func(name string) bool { return name != "stateful_string" })
	return slices.Contains(outputNames, planOutput) && !foreignOutput && !foreignType
}

// Contents returns the names of a state's outputs and the types of its
// resources, for Holds. It keeps no value in memory.
func Contents(state io.Reader) (outputs, types []string, err error) {
	s := jsonscan.New(state)
	output := func(name string) error {
		outputs = append(outputs, name)
		return s.Skip()
	}
	resource := func() error {
		var resourceType string
		err := s.Member("type", s.Into(&resourceType))
		types = append(types, resourceType)
		return err
	}
	err = s.Pick(jsonscan.Members{
		"outputs":   func() error { return s.Object(output) },
		"resources": func() error { return s.Array(resource) },
	})
	return outputs, types, err
}

// planOutputs finds the values of the three outputs in a state, without reading them into memory.
func planOutputs(state Source) (map[string]Source, error) {
	values := map[string]Source{}
	s := jsonscan.New(whole(state))
	output := func(name string) error {
		if !isPlanOutput(name) {
			return s.Skip()
		}
		return s.Member("value", func() (err error) {
			values[name], err = s.StringIn(state)
			return err
		})
	}
	err := s.Member("outputs", func() error { return s.Object(output) })
	return values, err
}
