package inputs

import (
	"cmp"
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// scope is a module instance with the names that are bound around an expression.
type scope struct {
	*instance
	names map[string]*value
	// rendering holds the paths of the enclosing templates, since one may render itself.
	rendering []string
}

// splatItem is the name under which the item of a splat expression is bound. No identifier is spelt so.
const splatItem = "*"

func (s scope) with(name string, v *value) scope {
	names := map[string]*value{}
	maps.Copy(names, s.names)
	names[name] = v
	s.names = names
	return s
}

// eval never decides a condition, and runs a loop once for all of its items.
func (s scope) eval(expr hcl.Expression) *value {
	switch e := expr.(type) {
	case nil:
		return &value{}
	case *hclsyntax.LiteralValueExpr:
		return fromCty(e.Val)
	case *hclsyntax.ParenthesesExpr:
		return s.eval(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.eval(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return concat(s.evalAll(e.Parts)...)
	case *hclsyntax.TemplateJoinExpr:
		return unknown(s.eval(e.Tuple))
	case *hclsyntax.ConditionalExpr:
		return union(s.eval(e.TrueResult), s.eval(e.FalseResult)).derived(s.eval(e.Condition))
	case *hclsyntax.BinaryOpExpr:
		return unknown(s.eval(e.LHS), s.eval(e.RHS))
	case *hclsyntax.UnaryOpExpr:
		return unknown(s.eval(e.Val))
	case *hclsyntax.TupleConsExpr:
		return list(s.evalAll(e.Exprs))
	case *hclsyntax.ObjectConsExpr:
		var entries []*entry
		for _, item := range e.Items {
			entries = append(entries, &entry{key: s.eval(item.KeyExpr), value: s.eval(item.ValueExpr)})
		}
		return collection(entries)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e.Wrapped); name != "" && !e.ForceNonLiteral {
			return text(name)
		}
		return s.eval(e.Wrapped)
	case *hclsyntax.IndexExpr:
		return s.eval(e.Collection).member(s.eval(e.Key))
	case *hclsyntax.RelativeTraversalExpr:
		return traverse(s.eval(e.Source), e.Traversal)
	case *hclsyntax.ScopeTraversalExpr:
		if bound := s.names[e.Traversal.RootName()]; bound != nil {
			return traverse(bound, e.Traversal[1:])
		}
		v, steps := s.resolve(e.Traversal)
		return traverse(v, e.Traversal[min(steps, len(e.Traversal)):])
	case *hclsyntax.SplatExpr:
		// A splat also takes a single value for a list of one.
		item := s.eval(e.Source)
		if len(item.entries) > 0 && item.entries[0].item {
			item = item.elements()
		}
		return listOf(s.with(splatItem, item).eval(e.Each))
	case *hclsyntax.AnonSymbolExpr:
		return cmp.Or(s.names[splatItem], unknown())
	case *hclsyntax.ForExpr:
		return s.loop(e)
	case *hclsyntax.FunctionCallExpr:
		return s.call(e)
	}
	return unknown()
}

func (s scope) evalAll(exprs []hclsyntax.Expression) []*value {
	values := make([]*value, len(exprs))
	for i, expr := range exprs {
		values[i] = s.eval(expr)
	}
	return values
}

func (s scope) loop(e *hclsyntax.ForExpr) *value {
	over := s.eval(e.CollExpr)
	s = s.with(e.ValVar, over.elements())
	if e.KeyVar != "" {
		s = s.with(e.KeyVar, over.keys())
	}
	item := s.eval(e.ValExpr)
	if e.Group {
		item = listOf(item)
	}
	result := listOf(item)
	if e.KeyExpr != nil {
		result = collection([]*entry{{key: s.eval(e.KeyExpr), value: item}})
	}
	return result.reading(over.own...).derived(s.eval(e.CondExpr))
}

func traverse(v *value, steps hcl.Traversal) *value {
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			v = v.member(text(step.Name))
		case hcl.TraverseIndex:
			v = v.member(fromCty(step.Key))
		default:
			v = unknown(v)
		}
	}
	return v
}
