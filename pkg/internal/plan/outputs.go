package plan

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Contents returns the names of a state's outputs and the types of its
// resources, for Holds. It keeps no value in memory.
func Contents(state io.Reader) (outputs, types []string, err error) {
	s := newScanner(state)
	resource := func(key string) error {
		if key != "type" {
			return s.skip()
		}
		types = append(types, "")
		return s.decode(&types[len(types)-1])
	}
	err = s.object(func(key string) error {
		switch key {
		case "outputs":
			return s.object(func(name string) error {
				outputs = append(outputs, name)
				return s.skip()
			})
		case "resources":
			return s.array(func() error { return s.object(resource) })
		}
		return s.skip()
	})
	return outputs, types, err
}

// planOutputs finds the values of the three outputs in a state.
func planOutputs(state Source) (map[string]Source, error) {
	outputs := map[string]Source{}
	s := newScanner(whole(state))
	err := s.object(func(key string) error {
		if key != "outputs" {
			return s.skip()
		}
		return s.object(func(name string) error {
			if name != planOutput && name != jsonOutput && name != manifestOutput {
				return s.skip()
			}
			return s.object(func(key string) (err error) {
				if key != "value" {
					return s.skip()
				}
				if c, _ := s.peek(); c != '"' {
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
func nextString(s *scanner, state Source) (Source, error) {
	start := int64(s.offset)
	if err := s.skip(); err != nil {
		return nil, err
	}
	size := int64(s.offset) - start
	if !s.escaped {
		return io.NewSectionReader(state, start+1, size-2), nil
	}
	var text string
	if json.NewDecoder(io.NewSectionReader(state, start, size)).Decode(&text) != nil {
		return nil, errSyntax
	}
	return strings.NewReader(text), nil
}
