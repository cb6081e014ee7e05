package state

import (
	"encoding/json"

	"terraform-resource/pkg/internal/secret"
)

// pathStep is one step from an object to a part of it, as sensitive_attributes spells it.
// Its value is an attribute's name, or for an index an object that holds the key.
type pathStep struct{ Value any }

// UnmarshalJSON reads the attributes themselves only if some are sensitive, since they are the bulk of a state.
func (i *storedInstance) UnmarshalJSON(text []byte) error {
	type fieldsOnly storedInstance
	if err := json.Unmarshal(text, (*fieldsOnly)(i)); err != nil || len(i.SensitivePaths) == 0 {
		return err
	}
	whole, _ := secret.Decode(string(text)).(map[string]any)
	for _, path := range i.SensitivePaths {
		i.secrets = append(i.secrets, secret.Marked(follow(whole["attributes"], path))...)
	}
	return nil
}

// follow returns the part of value that path leads to, or nil.
func follow(value any, path []pathStep) any {
	for {
		// An attribute of any type is stored beside its type, whose words are no secrets.
		if object, _ := value.(map[string]any); len(object) == 2 && object["type"] != nil && object["value"] != nil && !leadsInto(object, path) {
			value = object["value"]
		}
		if len(path) == 0 {
			return value
		}
		switch container := value.(type) {
		case map[string]any:
			name, _ := path[0].key().(string)
			value = container[name]
		case []any:
			index, isNumber := path[0].key().(float64)
			if !isNumber { // an element of a set has no index, and the engine counts the whole set as sensitive
				return container
			}
			if index < 0 || index >= float64(len(container)) {
				return nil
			}
			value = container[int(index)]
		default:
			return nil
		}
		path = path[1:]
	}
}

// leadsInto reports whether path goes on to a member of object itself.
func leadsInto(object map[string]any, path []pathStep) bool {
	if len(path) == 0 {
		return false
	}
	name, _ := path[0].key().(string)
	_, nested := object["value"].(map[string]any)
	return object[name] != nil && !nested
}

func (s pathStep) key() any {
	if index, isIndex := s.Value.(map[string]any); isIndex {
		return index["value"]
	}
	return s.Value
}
