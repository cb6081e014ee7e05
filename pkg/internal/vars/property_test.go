package vars

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"pgregory.net/rapid"

	"terraform-resource/internal/assert"
)

// shape is a generated type, with a way to draw values that nearly fit it.
type shape struct {
	typ  string
	draw func(*rapid.T) cty.Value
}

var (
	null    = cty.NullVal(cty.DynamicPseudoType)
	scalars = map[string][]cty.Value{
		"string": {cty.StringVal("a"), cty.StringVal(""), cty.StringVal("True"), cty.NumberIntVal(1), cty.True},
		"number": {cty.NumberIntVal(-3), cty.NumberFloatVal(1.5), cty.StringVal("5"), cty.StringVal("1e3")},
		"bool":   {cty.False, cty.StringVal("true"), cty.StringVal("0")},
	}
	attributeNames = []string{"a", "b", "c"}
)

func oneIn(t *rapid.T, n int) bool { return rapid.Uint64().Draw(t, "")%1009%uint64(n) == uint64(n-1) }

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "") }

// value mostly fits the shape, and is now and then null or something else.
func (s shape) value(t *rapid.T) cty.Value {
	switch {
	case oneIn(t, 13):
		return null
	case oneIn(t, 7):
		return drawShape(t, 1, false).draw(t)
	}
	return s.draw(t)
}

func drawShape(t *rapid.T, depth int, optional bool) shape {
	kinds := []string{"object", "list", "map", "set", "tuple", "any", "string", "number", "bool"}
	if depth == 0 {
		kinds = kinds[5:]
	}
	switch kind := pick(t, kinds...); kind {
	case "any":
		return shape{kind, func(t *rapid.T) cty.Value { return drawShape(t, pick(t, 0, 1), false).draw(t) }}
	case "list", "set", "map":
		element := drawShape(t, depth-1, optional)
		return shape{kind + "(" + element.typ + ")", func(t *rapid.T) cty.Value {
			return drawMembers(t, kind == "map", []shape{element, element, element}[:pick(t, 2, 3, 1, 0)])
		}}
	case "object", "tuple":
		return drawStructure(t, kind, depth, optional)
	default:
		return shape{kind, func(t *rapid.T) cty.Value { return pick(t, scalars[kind]...) }}
	}
}

func drawStructure(t *rapid.T, kind string, depth int, optional bool) shape {
	var members []shape
	var types []string
	for _, name := range attributeNames[:pick(t, 2, 1, 0)] {
		member := drawShape(t, depth-1, optional)
		members = append(members, member)
		typ := member.typ
		if kind == "object" && optional {
			fallback := map[string]string{"any": ", []", "string": `, "d"`, "number": ", 1", "bool": ", true"}[typ]
			typ = pick(t, typ, "optional("+typ+")", "optional("+typ+fallback+")")
		}
		if kind == "object" {
			typ = name + " = " + typ
		}
		types = append(types, typ)
	}
	format := map[string]string{"object": "object({%s})", "tuple": "tuple([%s])"}[kind]
	return shape{fmt.Sprintf(format, strings.Join(types, ", ")), func(t *rapid.T) cty.Value {
		drawn := members
		if oneIn(t, 5) {
			drawn = append(members[:len(members):len(members)], drawShape(t, 0, false))[:pick(t, 0, len(members)+1, len(members)/2)]
		}
		return drawMembers(t, kind == "object", drawn)
	}}
}

func drawMembers(t *rapid.T, named bool, members []shape) cty.Value {
	var items []cty.Value
	attributes := map[string]cty.Value{}
	for i, member := range members {
		items = append(items, member.value(t))
		attributes[attributeNames[i]] = items[i]
	}
	if named {
		return cty.ObjectVal(attributes)
	}
	return cty.TupleVal(items)
}

type sample struct {
	typ   string
	value cty.Value
}

// drawSample always gives the same sample for the same seed.
func drawSample(seed int, optional bool) sample {
	return rapid.Custom(func(t *rapid.T) sample {
		s := drawShape(t, 3, optional)
		return sample{s.typ, s.value(t)}
	}).Example(seed)
}

func (s sample) hcl() string { return string(hclwrite.TokensForValue(s.value).Bytes()) }

func (s sample) json(t *testing.T) string {
	text, err := json.Marshal(ctyjson.SimpleJSONValue{Value: s.value})
	assert.Must(t, err)
	return string(text)
}

// converts is go-cty's verdict, reached as an engine reaches it.
func (s sample) converts(t *testing.T) (accepted, decided bool) {
	expr, _ := hclsyntax.ParseExpression([]byte(s.typ), "", hcl.InitialPos)
	typ, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	defer func() { decided = recover() == nil }()
	value := s.value
	if defaults != nil {
		value = defaults.Apply(value)
	}
	_, err := convert.Convert(value, typ)
	return err == nil, true
}

// verdict returns Prepare's objection to the sample, given as the file f. That
// can be a warning, for a mixture of types on which engine versions disagree.
func (s sample) verdict(t *testing.T, in Input, text string) error {
	prepared, err := Prepare(with(t, in, fileMap{"src/main.tf": declare(s.typ), "f": text}))
	if warnings := strings.Join(prepared.Warnings, "\n"); strings.Contains(warnings, "mixes elements") {
		return errors.New(warnings)
	}
	return err
}

func TestVerdictAgreesWithGoCty(t *testing.T) {
	const samples = 2000
	in := build(t, nil, "f")
	counts := map[bool]int{}
	for seed := range samples {
		s := drawSample(seed, true)
		want, decided := s.converts(t)
		text := []string{"v = " + s.hcl(), `{"v": ` + s.json(t) + "}", "v: " + s.json(t)}[seed%3]
		err := s.verdict(t, in, text)
		if !decided {
			continue
		}
		counts[want]++
		if (err == nil) != want {
			t.Errorf("seed %d: go-cty accepts: %t\n%s\n%s\nwe say: %v", seed, want, s.typ, text, err)
		}
	}
	t.Logf("%d accepted, %d refused", counts[true], counts[false])
	if min(counts[true], counts[false]) < samples/5 {
		t.Error("the samples are too one-sided to show much")
	}
}
