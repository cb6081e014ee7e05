package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"terraform-resource/pkg/internal/jsonscan"
)

// Variables returns the planned values of the root variables, whole, from a plan's JSON form.
func Variables(planJSON io.Reader) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	s := jsonscan.New(planJSON)
	s.KeepLongStrings = true
	variable := func(name string) error { return readVariable(s, name, values) }
	err := s.Member("variables", func() error { return cmp.Or(s.Object(variable), jsonscan.ErrStop) })
	if errors.Is(err, jsonscan.ErrStop) {
		return values, nil
	}
	return values, err
}

// readVariable keeps the engine's own text of a value, which tfjson.PlanVariable would decode.
func readVariable(s *jsonscan.Scanner, name string, values map[string]json.RawMessage) error {
	return s.Member("value", func() error {
		var value json.RawMessage
		err := s.Decode(&value)
		values[name] = value
		return err
	})
}
