package saved

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"terraform-resource/pkg/internal/jsonscan"
)

// Contents returns the names of a state's outputs and the types of its
// resources, for Holds. It keeps no value in memory.
func Contents(state io.Reader) (outputs, types []string, err error) {
	s := jsonscan.New(state)
	resource := func(key string) error {
		if key != "type" {
			return s.Skip()
		}
		types = append(types, "")
		return s.Decode(&types[len(types)-1])
	}
	err = s.Object(func(key string) error {
		switch key {
		case "outputs":
			return s.Object(func(name string) error {
				outputs = append(outputs, name)
				return s.Skip()
			})
		case "resources":
			return s.Array(func() error { return s.Object(resource) })
		}
		return s.Skip()
	})
	return outputs, types, err
}

// planOutputs finds the values of the three outputs in a state.
func planOutputs(state Source) (map[string]Source, error) {
	outputs := map[string]Source{}
	s := jsonscan.New(whole(state))
	err := s.Object(func(key string) error {
		if key != "outputs" {
			return s.Skip()
		}
		return s.Object(func(name string) error {
			if name != planOutput && name != jsonOutput && name != manifestOutput {
				return s.Skip()
			}
			return s.Object(func(key string) (err error) {
				if key != "value" {
					return s.Skip()
				}
				if c, _ := s.Peek(); c != '"' {
					return fmt.Errorf("%s is not a string", name)
				}
				outputs[name], err = nextString(s, state)
				return err
			})
		})
	})
	return outputs, err
}

// nextString copies only if a backend has escaped the text, which engines do not.
func nextString(s *jsonscan.Scanner, state Source) (Source, error) {
	start := s.Offset()
	if err := s.Skip(); err != nil {
		return nil, err
	}
	size := s.Offset() - start
	if !s.Escaped() {
		return io.NewSectionReader(state, start+1, size-2), nil
	}
	var text string
	if json.NewDecoder(io.NewSectionReader(state, start, size)).Decode(&text) != nil {
		return nil, jsonscan.ErrSyntax
	}
	return strings.NewReader(text), nil
}
