package plan

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// Variables returns the planned values of the named root variables, whole, from a plan's JSON form.
func Variables(planJSON io.Reader, names []string) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	s := newScanner(planJSON)
	s.uncut = true
	variable := func(name string) error {
		if !slices.Contains(names, name) {
			return s.skip()
		}
		var v struct{ Value json.RawMessage }
		err := s.decode(&v)
		values[name] = v.Value
		return err
	}
	err := s.object(func(key string) error {
		if key != "variables" {
			return s.skip()
		}
		if err := s.object(variable); err != nil {
			return err
		}
		return errStop
	})
	if errors.Is(err, errStop) {
		err = nil
	}
	return values, err
}
