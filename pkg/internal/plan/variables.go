package plan

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	"terraform-resource/pkg/internal/jsonscan"
)

// Variables returns the planned values of the named root variables, whole, from a plan's JSON form.
func Variables(planJSON io.Reader, names []string) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	s := jsonscan.New(planJSON)
	s.KeepLongStrings()
	variable := func(name string) error {
		if !slices.Contains(names, name) {
			return s.Skip()
		}
		var v struct{ Value json.RawMessage }
		err := s.Decode(&v)
		values[name] = v.Value
		return err
	}
	err := s.Object(func(key string) error {
		if key != "variables" {
			return s.Skip()
		}
		if err := s.Object(variable); err != nil {
			return err
		}
		return jsonscan.ErrStop
	})
	if errors.Is(err, jsonscan.ErrStop) {
		err = nil
	}
	return values, err
}
