package vars

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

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

// checkCommonTypes reports the innermost collections whose elements share no type.
func (c *checker) checkCommonTypes(a assignment) {
	// Attribute defaults can settle a type, so the whole value has the last word.
	if len(c.collections) == 0 || c.faults == 0 && !refused(a.value, c.variable.Type, c.variable.AttributeDefaults) {
		return
	}
	last := ""
	for _, inner := range c.collections {
		holdsLast := strings.HasPrefix(last, inner.path+".") || strings.HasPrefix(last, inner.path+"[")
		if !holdsLast && refused(inner.node, inner.typ, nil) {
			last = inner.path
			weight := suspicion
			if inner.noEngineAccepts() {
				weight = c.mismatch
			}
			c.note(weight, inner.line, inner.path, "mixes elements of different types, expected %s with one type for all", typeName(inner.typ))
		}
	}
	if c.faults == 0 && last == "" {
		c.note(suspicion, a.line, a.key, "mixes elements of different types, counting the defaults of its optional attributes")
	}
}

// noEngineAccepts recognises scalars beside lists or maps. On subtler
// mixtures, above all with nulls, engine versions disagree.
func (c collection) noEngineAccepts() bool {
	elements := c.node.children()
	isScalar := func(n *node) bool { return !n.isCollection() }
	isNull := func(n *node) bool { return n.kind == kindNull }
	return slices.ContainsFunc(elements, isScalar) && slices.ContainsFunc(elements, (*node).isCollection) && !c.node.contains(isNull)
}

// refused reports whether go-cty is sure that n does not convert to typ.
func refused(n *node, typ cty.Type, defaults *typeexpr.Defaults) bool {
	_, err := converted(n, typ, defaults)
	return err != nil && !errors.Is(err, errUnsure)
}

var errUnsure = errors.New("only the engine can convert this value")

// converted returns n as a variable of this type would hold it.
func converted(n *node, typ cty.Type, defaults *typeexpr.Defaults) (value cty.Value, err error) {
	values := 0
	unknownOrCostly := n.contains(func(part *node) bool {
		values++
		return values > maxUnified || part.kind == kindComputed || hugeNumber().MatchString(part.text)
	})
	if unknownOrCostly {
		return value, errUnsure
	}
	var whole ctyjson.SimpleJSONValue
	if text, err := json.Marshal(jsonValue(n)); err != nil || whole.UnmarshalJSON(text) != nil {
		return value, errUnsure
	}
	value = whole.Value
	// go-cty panics on some mixtures of nulls and collections, which is no verdict.
	defer func() {
		if recover() != nil {
			err = errUnsure
		}
	}()
	if defaults != nil {
		value = defaults.Apply(value)
	}
	return convert.Convert(value, typ)
}

// hugeNumber matches numbers that go-cty could take minutes to read or to spell out.
var hugeNumber = lazy.Regexp(`^[-+]?([0-9.]+[eEpP][-+]?[0-9]{4,}$|[0-9.]{1000})`)
