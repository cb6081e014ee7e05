package vars

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// syntaxError is HCL that we cannot parse, and that is the engine's to judge.
// It holds a diagnostic's summary alone, because the detail can quote a value.
type syntaxError struct{ lineError }

// parseHCL reads a .tfvars file.
func parseHCL(text string) ([]entry, error) {
	src := []byte(text)
	if err := checkHCLLimits(src); err != nil {
		return nil, err
	}
	file, diags := hclsyntax.ParseConfig(src, "", hcl.InitialPos)
	if !diags.HasErrors() {
		_, diags = file.Body.JustAttributes()
		if diags.HasErrors() {
			diags[0].Summary = "a block stands where `name = value` is expected"
		}
	}
	if diags.HasErrors() {
		return nil, asSyntaxError(diags[0])
	}
	attributes := slices.SortedFunc(maps.Values(file.Body.(*hclsyntax.Body).Attributes), func(a, b *hclsyntax.Attribute) int {
		return cmp.Compare(a.SrcRange.Start.Byte, b.SrcRange.Start.Byte)
	})
	var entries []entry
	for i, attribute := range attributes {
		// An attribute's own range can leave out a closing parenthesis.
		end := len(text)
		if i+1 < len(attributes) {
			end = attributes[i+1].SrcRange.Start.Byte
		}
		start := attribute.SrcRange.Start
		entries = append(entries, entry{key: attribute.Name, line: start.Line, value: hclValue(attribute.Expr, src), source: text[start.Byte:end]})
	}
	return entries, nil
}

func asSyntaxError(diag *hcl.Diagnostic) error {
	err := &syntaxError{lineError{text: strings.ToLower(diag.Summary[:1]) + diag.Summary[1:]}}
	if diag.Subject != nil {
		err.line = diag.Subject.Start.Line
	}
	return err
}

// parseHCLValue reads one expression, such as a TF_VAR_ of a list. It returns
// nil for anything else.
func parseHCLValue(text string) *node {
	src := []byte(text)
	if checkHCLLimits(src) != nil {
		return nil
	}
	expr, diags := hclsyntax.ParseExpression(src, "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	return hclValue(expr, src)
}

// checkHCLLimits runs before the parser, which has no limits of its own.
func checkHCLLimits(src []byte) error {
	tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos) // the parser reports the same faults
	depth, operators, values := 0, 0, 0
	for _, token := range tokens {
		line := token.Range.Start.Line
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth++
			operators++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		case hclsyntax.TokenComma, hclsyntax.TokenEqual, hclsyntax.TokenColon:
			values++
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenDot,
			hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
			hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			operators++
		}
		switch {
		case depth > MaxDepth:
			return errTooDeep(line)
		case operators > MaxOperators:
			return errorAt(line, "there are more than %d operators", MaxOperators)
		case values > MaxValues:
			return errorAt(line, "there are more than %d values", MaxValues)
		}
	}
	return nil
}

// hclValue reads literals and leaves the rest unevaluated: a few nested `for`
// expressions can take any amount of time.
func hclValue(expr hclsyntax.Expression, src []byte) *node {
	n := &node{line: expr.Range().Start.Line}
	switch expr := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return hclValue(expr.Expression, src)
	case *hclsyntax.TupleConsExpr:
		n.kind = kindList
		for _, item := range expr.Exprs {
			n.items = append(n.items, hclValue(item, src))
		}
		return n
	case *hclsyntax.ObjectConsExpr:
		if entries, ok := hclEntries(expr, src); ok {
			n.kind, n.entries = kindMap, entries
			return n
		}
	default:
		if n.kind, n.text = hclLiteral(expr, src); n.kind != kindComputed {
			return n
		}
	}
	n.kind, n.text = kindComputed, string(expr.Range().SliceBytes(src))
	_ = hclsyntax.VisitAll(expr, func(part hclsyntax.Node) hcl.Diagnostics { // the visitor reports nothing
		if literal, ok := part.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String {
			n.items = append(n.items, &node{kind: kindString, text: literal.Val.AsString()})
		}
		return nil
	})
	return n
}

func hclEntries(object *hclsyntax.ObjectConsExpr, src []byte) ([]entry, bool) {
	var entries []entry
	for _, item := range object.Items {
		key, ok := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr)
		if !ok {
			return nil, false
		}
		name := hcl.ExprAsKeyword(key)
		if name == "" {
			k, text := hclLiteral(key.Wrapped, src)
			// The engine respells a number that is a key, unless it is a plain integer.
			if k != kindString && (k != kindNumber || strings.ContainsAny(text, "-.eE")) {
				return nil, false
			}
			name = text
		}
		entries = append(entries, entry{key: name, line: key.Range().Start.Line, value: hclValue(item.ValueExpr, src)})
	}
	return distinct(entries), true
}

// hclLiteral returns a scalar's kind and text, or kindComputed.
func hclLiteral(expr hclsyntax.Expression, src []byte) (kind, string) {
	switch expr := expr.(type) {
	case *hclsyntax.TemplateExpr:
		var text strings.Builder
		for _, part := range expr.Parts {
			literal, ok := part.(*hclsyntax.LiteralValueExpr)
			if !ok || literal.Val.Type() != cty.String {
				return kindComputed, ""
			}
			text.WriteString(literal.Val.AsString())
		}
		return kindString, text.String()
	case *hclsyntax.UnaryOpExpr:
		if literal, ok := expr.Val.(*hclsyntax.LiteralValueExpr); ok && expr.Op == hclsyntax.OpNegate {
			if k, text := hclLiteral(literal, src); k == kindNumber {
				return k, "-" + text
			}
		}
	case *hclsyntax.LiteralValueExpr:
		switch {
		case expr.Val.IsNull():
			return kindNull, ""
		case expr.Val.Type() == cty.Bool:
			return kindBool, strconv.FormatBool(expr.Val.True())
		case expr.Val.Type() == cty.Number:
			if r := readPlain(string(expr.Range().SliceBytes(src))); r.kind == kindNumber {
				return r.kind, r.text
			}
		}
	}
	return kindComputed, ""
}
