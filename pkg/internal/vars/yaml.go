package vars

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/lazy"
)

// tabbedBlank matches a line that looks empty, and that YAML rejects outside block scalars.
var tabbedBlank = lazy.Regexp(`(?m)^ *\t[ \t]*$`)

// parseMap reads a YAML or JSON file that holds one map, or nothing.
func parseMap(text string) ([]entry, error) {
	if err := checkJSONLimits(text); err != nil {
		return nil, err
	}
	parse := parseYAML
	if json.Valid([]byte(text)) {
		parse = parseJSONFile
	}
	root, err := parse(text)
	if err != nil && !isPastLimit(err) && tabbedBlank().MatchString(text) {
		root, err = parse(tabbedBlank().ReplaceAllString(text, ""))
	}
	switch {
	case err != nil:
		return nil, err
	case root.kind != kindMap && root.kind != kindNull:
		return nil, blameMistake(text, errorAt(root.line, "expected a map, such as `name: value`, but found %s", root.kind))
	}
	return root.entries, nil
}

func parseYAML(text string) (*node, error) {
	if err := checkYAMLLimits(text); err != nil {
		return nil, err
	}
	root := &node{kind: kindNull}
	spent := &budget{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, yamlError(text, err)
		}
		for _, content := range document.Content {
			if err := spent.spendYAML(content, 0); err != nil {
				return nil, err
			}
			n, err := yamlValue(content)
			switch {
			case err != nil:
				return nil, err
			case n.kind == kindNull:
			case root.kind != kindNull:
				return nil, errorAt(document.Line, "a second YAML document starts here; join the two, or put each in a file of its own")
			default:
				root = n
			}
		}
	}
}

// spendYAML accounts for y and all inside it, with aliases expanded.
func (b *budget) spendYAML(y *yaml.Node, depth int) error {
	y = unaliased(y)
	if err := b.spend(y.Line, depth, len(y.Value)); err != nil {
		return err
	}
	for i, content := range y.Content {
		isKey := y.Kind == yaml.MappingNode && i%2 == 0
		if isKey {
			b.bytes += len(unaliased(content).Value)
		} else if err := b.spendYAML(content, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func unaliased(y *yaml.Node) *yaml.Node {
	if y.Kind == yaml.AliasNode {
		return y.Alias
	}
	return y
}

// yamlValue expands aliases, which can form a cycle, so y must have passed spendYAML.
func yamlValue(y *yaml.Node) (*node, error) {
	y = unaliased(y)
	switch y.Kind {
	case yaml.MappingNode:
		return yamlMapping(y)
	case yaml.SequenceNode:
		list := &node{kind: kindList, line: y.Line}
		for _, content := range y.Content {
			item, err := yamlValue(content)
			if err != nil {
				return nil, err
			}
			list.items = append(list.items, item)
		}
		return list, nil
	default:
		return yamlScalar(y)
	}
}

func yamlScalar(y *yaml.Node) (*node, error) {
	n := &node{kind: kindString, line: y.Line, text: y.Value}
	switch tag := y.ShortTag(); {
	case tag == "!!null":
		n.kind = kindNull
	case y.Style == 0, tag == "!!int", tag == "!!float", tag == "!!bool":
		n.kind = kindPlain
	case tag == "!!binary":
		if y.Decode(&n.text) != nil || !isText(n.text) {
			return nil, errorAt(y.Line, "a !!binary value must be base64 of UTF-8 text")
		}
	case !strings.HasPrefix(tag, "!!"):
		n.note = "starts with a YAML tag, which is ignored; put quotes round a value that starts with `!`"
	}
	return n, nil
}

func yamlMapping(y *yaml.Node) (*node, error) {
	var own, merged []entry
	positions := map[string]int{} // in own, of the last entry with each key
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, line := unaliased(y.Content[i]), y.Content[i].Line
		if key.Kind != yaml.ScalarNode {
			return nil, errorAt(line, "a key must be text, not a list or a map; put quotes round a value that starts with `{{`")
		}
		// Such an indent would silently move the key out of its map.
		if key.Style == 0 && strings.HasPrefix(key.Value, "\u00a0") {
			return nil, errorAt(line, noBreakSpace)
		}
		value, err := yamlValue(y.Content[i+1])
		if err != nil {
			return nil, err
		}
		if key.ShortTag() == "!!merge" {
			entries, err := toMerge(value, line)
			if err != nil {
				return nil, err
			}
			markShadowed(own, positions, entries)
			merged = append(merged, entries...)
			continue
		}
		e := entry{key: key.Value, line: line, value: value}
		if key.Style == 0 && predecessorKey(key.Value) != key.Value {
			e.difference = "keeps its key as typed; ljfranklin/terraform-resource read the key as a number or a bool and respelt it"
		}
		positions[e.key] = len(own)
		own = append(own, e)
	}
	return &node{kind: kindMap, line: y.Line, entries: withMerged(foldRepeated(own), merged)}, nil
}

// toMerge returns the entries that a `<<` key brings in, strongest first.
func toMerge(value *node, line int) ([]entry, error) {
	from := []*node{value}
	if value.kind == kindList {
		from = value.items
	}
	var entries []entry
	for _, m := range from {
		if m.kind != kindMap {
			return nil, errorAt(line, "`<<` needs a map or a list of maps")
		}
		entries = append(entries, m.entries...)
	}
	return entries, nil
}

// markShadowed marks the entries above a `<<` that gives their keys other values.
func markShadowed(above []entry, positions map[string]int, merged []entry) {
	for _, other := range withMerged(nil, merged) {
		i, found := positions[other.key]
		if !found || above[i].difference == winsOverMerge {
			continue
		}
		if !reflect.DeepEqual(jsonValue(other.value), jsonValue(above[i].value)) {
			above[i].difference = winsOverMerge
		}
	}
}

const winsOverMerge = "wins over the `<<` below it, as YAML specifies; ljfranklin/terraform-resource let the merged value win. " +
	"Remove the key, or move it below the `<<`"

// withMerged adds the merged entries whose keys are not taken yet.
func withMerged(own, merged []entry) []entry {
	taken := map[string]bool{}
	return slices.DeleteFunc(append(own, merged...), func(e entry) bool {
		repeated := taken[e.key]
		taken[e.key] = true
		return repeated
	})
}
