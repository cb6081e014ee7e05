package vars

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
)

// hiddenKey stands for a key that is part of a secret value.
const hiddenKey = "[<sensitive>]"

// checker walks one value beside its type. go-cty's conversion stops at the
// first fault and knows no lines, so it is asked only about single scalars and
// about what `any` makes of a collection. The walk also resolves unquoted YAML scalars.
type checker struct {
	report   *report
	from     *source
	variable *module.Variable
	secret   bool
	// mismatch is how much a wrong type weighs: less when the value may not be the last.
	mismatch severity
	faults   int
	// collections are those that have no fault so far and whose type has `any` in it, innermost first.
	collections []collection
}

func checkVariable(a assignment, declared declarations, names *diagnose.Suggester, mismatch severity, findings *report) {
	v := declared[a.key]
	c := &checker{report: findings, from: a.from, variable: v, secret: isSecret(a.key, declared), mismatch: mismatch}
	if v == nil {
		// Var files are often shared between modules, and the engine warns of
		// undeclared variables itself, so only a near miss is worth a word.
		meant := names.Suggest(a.key)
		if meant != "" && a.from.kind != fromEnv {
			c.note(suspicion, a.line, a.key, "is not a variable of the module, did you mean `%s`?", meant)
		}
		c.skip(a.value)
		return
	}
	if v.Ambiguous {
		c.mismatch = suspicion
	}
	c.entry(a.key, a.entry, v.Type)
	if a.value.kind == kindNull && v.NotNull && len(v.Defaults) == 0 {
		c.wrongType(a.line, a.key, "is null, expected %s; the variable has `nullable = false` and no default", typeName(v.Type))
	}
	c.checkCommonTypes(a)
}

// skip says nothing about a value that the engine ignores, but resolves its scalars, since it still has to become JSON.
func (c *checker) skip(n *node) {
	silent := &checker{report: &report{}, from: c.from}
	silent.value("", 0, n, cty.DynamicPseudoType)
}

func (c *checker) note(s severity, line int, path, format string, args ...any) {
	c.report.add(s, fmt.Sprintf("%s: `%s` %s", place(c.from.name, line), path, fmt.Sprintf(format, args...)))
}

func (c *checker) wrongType(line int, path, format string, args ...any) {
	c.faults++
	c.note(c.mismatch, line, path, format, args...)
}

// differs reports a value that the predecessor read otherwise. What the engine
// reads by itself is the same under both, and no user can quote an output.
func (c *checker) differs(line int, path, how string) {
	if c.from.kind == fromData || c.from.kind == fromHCL {
		c.note(difference, line, path, "%s", how)
	}
}

func (c *checker) entry(path string, e entry, typ cty.Type) {
	if len(e.earlier) > 0 {
		c.note(strictFault, e.line, path, "%s; the last one counts", repetition(e))
	}
	if e.difference != "" {
		c.differs(e.line, path, e.difference)
	}
	c.value(path, e.line, e.value, typ)
}

// repetition says how often and where a key is set.
func repetition(e entry) string {
	text := "is set twice"
	if len(e.earlier) > 1 {
		text = fmt.Sprintf("is set %d times", len(e.earlier)+1)
	}
	if e.line == 0 {
		return text
	}
	var lines []string
	for _, earlier := range e.earlier[:min(len(e.earlier), maxListed)] {
		lines = append(lines, strconv.Itoa(earlier.line))
	}
	return fmt.Sprintf("%s, lines %s and %d", text, strings.Join(lines, ", "), e.line)
}

// value checks n, whose key or item stands on the given line.
func (c *checker) value(path string, line int, n *node, typ cty.Type) {
	if n.note != "" {
		c.note(notice, n.line, path, "%s", n.note)
	}
	switch {
	case n.kind == kindPlain:
		c.resolvePlain(path, n, typ)
	case n.kind == kindNumber && c.from.kind == fromData && !sameNumber(n.text, asFloat64(n.text)):
		c.differs(n.line, path, wasRounded) // the predecessor decodes every number in `vars` as a float
	}
	before, anything := c.faults, typ == cty.DynamicPseudoType
	switch {
	case n.kind == kindNull || n.kind == kindComputed:
		return
	case n.kind == kindMap && typ.IsObjectType():
		c.object(path, line, n, typ)
	case n.kind == kindMap && (anything || typ.IsMapType()):
		for _, e := range n.entries {
			c.entry(c.keyPath(path, e.key), e, elementType(typ, 0))
		}
	case n.kind == kindList && (anything || typ.IsListType() || typ.IsSetType() || typ.IsTupleType()):
		if typ.IsTupleType() && typ.Length() != len(n.items) {
			c.wrongType(line, path, "has %s, expected %s", counted(len(n.items), "item"), typeName(typ))
		}
		for i, item := range n.items {
			c.value(fmt.Sprintf("%s[%d]", path, i), item.line, item, elementType(typ, i))
		}
	case !anything && !scalarFits(n, typ):
		c.wrongType(line, path, "is %s, expected %s", n.kind, typeName(typ))
	}
	if c.faults == before && typ.IsCollectionType() && typ.HasDynamicTypes() {
		c.collections = append(c.collections, collection{path, line, n, typ})
	}
}

const wasRounded = "keeps all its digits; ljfranklin/terraform-resource rounded it"

// resolvePlain decides what an unquoted YAML scalar is.
func (c *checker) resolvePlain(path string, n *node, typ cty.Type) {
	r, formerly := readPlain(n.text), predecessorText(n.text)
	if typ == cty.String {
		n.kind, n.text = kindString, stringText(n.text)
		if n.text != formerly {
			c.differs(n.line, path, "is declared a string, so it keeps the text as typed; ljfranklin/terraform-resource read it as "+string(r.kind)+" and respelt it")
		}
		return
	}
	n.kind, n.text = r.kind, r.text
	switch {
	case typ != cty.Number && typ != cty.DynamicPseudoType:
	case r.octal:
		c.note(fault, n.line, path, "has a leading zero, so it could be octal, decimal or text; remove the zero, start with 0o for octal, or put it in quotes")
	case r.kind == kindNumber && !sameNumber(r.text, formerly):
		c.differs(n.line, path, wasRounded)
	case r.padded:
		c.note(notice, n.line, path, "has a leading zero, which is lost because it is read as a decimal number")
	}
}

func (c *checker) object(path string, line int, n *node, typ cty.Type) {
	attributes := slices.Sorted(maps.Keys(typ.AttributeTypes()))
	given := map[string]bool{}
	for _, e := range n.entries {
		given[e.key] = true
	}
	absent := slices.DeleteFunc(slices.Clone(attributes), func(name string) bool { return given[name] })
	for _, name := range absent {
		if !typ.AttributeOptional(name) {
			c.wrongType(line, path+"."+name, "is missing, expected %s", typeName(typ.AttributeType(name)))
		}
	}
	absentNames := diagnose.NewSuggester(absent)
	listed := abridged(attributes)
	for _, e := range n.entries {
		if typ.HasAttribute(e.key) {
			c.entry(path+"."+e.key, e, typ.AttributeType(e.key))
			continue
		}
		if meant := absentNames.Suggest(e.key); meant != "" {
			c.note(strictFault, e.line, attributePath(path, e.key), "is unknown, did you mean `%s`? The engine drops it", meant)
		} else {
			c.note(strictFault, e.line, c.keyPath(path, e.key), "is unknown and the engine drops it; the attributes are: %s", strings.Join(listed, ", "))
		}
		c.skip(e.value)
	}
}

// keyPath extends a path by a key that the module does not declare.
func (c *checker) keyPath(path, key string) string {
	if c.secret {
		return path + hiddenKey
	}
	return attributePath(path, key)
}

// attributePath shortens a long key, which the path of every value under it repeats.
func attributePath(path, key string) string {
	if len(key) <= maxKeyShown && hclsyntax.ValidIdentifier(key) {
		return path + "." + key
	}
	return fmt.Sprintf("%s[%.*q]", path, maxKeyShown, key)
}

func elementType(typ cty.Type, index int) cty.Type {
	switch {
	case typ.IsCollectionType():
		return typ.ElementType()
	case typ.IsTupleType() && index < typ.Length():
		return typ.TupleElementType(index)
	}
	return cty.DynamicPseudoType
}

func scalarFits(n *node, typ cty.Type) bool {
	value := cty.StringVal(n.text)
	switch {
	case n.isCollection():
		return false
	case n.kind == kindNumber || hugeNumber().MatchString(n.text):
		return typ == cty.Number || typ == cty.String
	case n.kind == kindBool:
		value = cty.True
	}
	_, err := convert.Convert(value, typ)
	return err == nil
}

// typeName is a type as it is declared, unless it holds an object, whose attributes can fill a screen.
func typeName(typ cty.Type) string {
	declared := typeexpr.TypeString(typ)
	if strings.Contains(declared, "object(") {
		return typ.FriendlyName()
	}
	return strings.ReplaceAll(declared, ",", ", ")
}
