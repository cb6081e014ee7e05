package vars

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"terraform-resource/internal/lazy"
)

// collection is a list, set or map whose elements must share a type that the
// declaration leaves open, as in list(any).
type collection struct {
	path string
	line int
	node *node
	typ  cty.Type
}

// commonTypes reports the innermost collections whose elements share no type.
func (c *checker) commonTypes(a assignment) {
	// Attribute defaults can settle a type, so the whole value has the last word.
	if len(c.collections) == 0 || c.faults == 0 && !refused(a.value, c.variable.typ, c.variable.defaults) {
		return
	}
	last := ""
	for _, inner := range c.collections {
		holdsLast := strings.HasPrefix(last, inner.path+".") || strings.HasPrefix(last, inner.path+"[")
		if !holdsLast && refused(inner.node, inner.typ, nil) {
			last = inner.path
			weight := doubt
			if inner.isPlainlyMixed() {
				weight = c.mismatch
			}
			c.say(weight, inner.line, inner.path, "mixes elements of different types, expected %s with one type for all", typeName(inner.typ))
		}
	}
	if c.faults == 0 && last == "" {
		c.say(doubt, a.line, a.key, "mixes elements of different types, counting the defaults of its optional attributes")
	}
}

// isPlainlyMixed reports a mixture that no engine accepts: scalars beside lists
// or maps. On subtler ones, above all with nulls, engine versions disagree.
func (c collection) isPlainlyMixed() bool {
	scalar, nested := false, false
	for _, element := range c.node.children() {
		if element.kind == kindList || element.kind == kindMap {
			nested = true
		} else {
			scalar = true
		}
	}
	return scalar && nested && !holdsNull(c.node)
}

func holdsNull(n *node) bool {
	return n.kind == kindNull || slices.ContainsFunc(n.children(), holdsNull)
}

// refused reports whether go-cty is sure that n does not convert to typ.
func refused(n *node, typ cty.Type, defaults *typeexpr.Defaults) (sure bool) {
	room := maxUnified
	value, ok := wholeValue(n, &room)
	if !ok {
		return false
	}
	// go-cty panics on some mixtures of nulls and collections, which is no verdict.
	defer func() { sure = recover() == nil && sure }()
	if defaults != nil {
		value = defaults.Apply(value)
	}
	_, err := convert.Convert(value, typ)
	return err != nil
}

// hugeNumber matches numbers that go-cty could take minutes to read or to spell out.
var hugeNumber = lazy.Regexp(`^[-+]?([0-9.]+[eEpP][-+]?[0-9]{4,}$|[0-9.]{1000})`)

// wholeValue returns n for go-cty, unless it is unknown or too costly to convert.
func wholeValue(n *node, room *int) (cty.Value, bool) {
	if *room--; *room < 0 || n.kind == kindComputed || hugeNumber().MatchString(n.text) {
		return cty.NilVal, false
	}
	var ok bool
	switch n.kind {
	case kindList:
		items := make([]cty.Value, len(n.items))
		for i, item := range n.items {
			if items[i], ok = wholeValue(item, room); !ok {
				return cty.NilVal, false
			}
		}
		return cty.TupleVal(items), true
	case kindMap:
		attributes := make(map[string]cty.Value, len(n.entries))
		for _, e := range n.entries {
			if attributes[e.key], ok = wholeValue(e.value, room); !ok {
				return cty.NilVal, false
			}
		}
		return cty.ObjectVal(attributes), true
	}
	return scalarValue(n), true
}

func scalarValue(n *node) cty.Value {
	switch n.kind {
	case kindNull:
		return cty.NullVal(cty.DynamicPseudoType)
	case kindBool:
		return cty.BoolVal(n.text == "true")
	case kindNumber:
		if number, err := cty.ParseNumberVal(n.text); err == nil {
			return number
		}
	}
	return cty.StringVal(n.text)
}
