package vars

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// kind is the kind of a value, as a message names it.
type kind string

const (
	kindNull   kind = "null"
	kindBool   kind = "a bool"
	kindNumber kind = "a number"
	kindString kind = "a string"
	kindList   kind = "a list"
	kindMap    kind = "a map"
	// kindPlain is an unquoted YAML scalar, whose meaning depends on the declared type.
	kindPlain kind = "a single value"
	// kindComputed is an HCL expression, which is the engine's to evaluate.
	kindComputed kind = "an expression"
)

// node is a value from any format, with what a cty.Value forgets: its line, the
// text that was typed, and repeated keys.
type node struct {
	kind kind
	line int
	// text is a scalar's content or an expression's source. For a number it is valid JSON.
	text string
	// note is a notice to give if the value is used.
	note    string
	items   []*node // of a list; of an expression, the strings inside it
	entries []entry // of a map, each key once
}

// entry is a key and its last value.
type entry struct {
	key   string
	line  int
	value *node
	// earlier holds the entries with the same key that this one replaced.
	earlier []entry
	// difference says how the predecessor read this entry, if it read it otherwise.
	difference string
	// source is the whole `name = value` of a variable in an HCL file.
	source string
	// isText marks the value of a TF_VAR_* or a -var, whose text is a string or an expression.
	isText bool
}

// foldRepeated folds entries with the same key into the last, as the engine does.
func foldRepeated(entries []entry) []entry {
	var folded []entry
	index := make(map[string]int, len(entries))
	for _, e := range entries {
		e.key = cty.NormalizeString(e.key)
		at, seen := index[e.key]
		if !seen {
			index[e.key] = len(folded)
			folded = append(folded, e)
			continue
		}
		previous := folded[at]
		e.earlier, previous.earlier = previous.earlier, nil
		e.earlier = append(e.earlier, previous)
		folded[at] = e
	}
	return folded
}

// children returns the items of a list or the values of a map.
func (n *node) children() []*node {
	children := slices.Clone(n.items)
	for _, e := range n.entries {
		children = append(children, e.value)
	}
	return children
}

func (n *node) isCollection() bool { return n.kind == kindList || n.kind == kindMap }

// contains reports whether n, or any value inside it, matches.
func (n *node) contains(matches func(*node) bool) bool {
	return matches(n) || slices.ContainsFunc(n.children(), func(child *node) bool { return child.contains(matches) })
}
