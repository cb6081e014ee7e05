package vars

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"terraform-resource/pkg/internal/module"
)

// syntaxError is HCL that we cannot parse, and that is the engine's to judge.
// It holds a diagnostic's summary alone, because the detail can quote a value.
type syntaxError struct{ lineError }

// checkHCLText refuses text that the parser would misread, or that is past a limit.
func checkHCLText(text string) error {
	const strayCR = "a line ends in a stray CR; save the file with LF or CRLF line ends"
	if line, found := module.CommentHidingText([]byte(text)); found {
		return errorAt(line, strayCR)
	}
	// CRLF is LF by now. HCL takes a lone CR for no line end, so a file with no
	// other line ends is one line, and a heredoc would keep the CR before an LF.
	onlyCR := strings.Contains(strings.TrimSpace(text), "\r") && !strings.Contains(text, "\n")
	if onlyCR || strings.Contains(text, "\r\n") {
		before, _, _ := strings.Cut(text, "\r")
		return errorAt(1+strings.Count(before, "\n"), strayCR)
	}
	return checkHCLLimits(text)
}

// parseHCL reads a .tfvars file.
func parseHCL(text string) ([]entry, error) {
	if err := checkHCLText(text); err != nil {
		return nil, err
	}
	text += "\n" // a heredoc at the very end needs a line end
	src := []byte(text)
	file, diags := hclsyntax.ParseConfig(src, "", hcl.InitialPos)
	if diags.HasErrors() {
		summary := diags[0].Summary
		return nil, &syntaxError{lineError{cmp.Or(diags[0].Subject, &hcl.Range{}).Start.Line, strings.ToLower(summary[:1]) + summary[1:]}}
	}
	body := file.Body.(*hclsyntax.Body)
	if len(body.Blocks) > 0 {
		return nil, &syntaxError{lineError{body.Blocks[0].TypeRange.Start.Line, "a block stands where `name = value` is expected"}}
	}
	attributes := slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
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

// parseHCLValue reads one expression, such as a TF_VAR_ of a list. It returns
// nil for anything else.
func parseHCLValue(text string) *node {
	if checkHCLLimits(text) != nil {
		return nil
	}
	src := []byte(text)
	expr, diags := hclsyntax.ParseExpression(src, "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	return hclValue(expr, src)
}

// hclValue reads literals and leaves the rest unevaluated: a few nested `for`
// expressions can take any amount of time.
func hclValue(expr hclsyntax.Expression, src []byte) *node {
	line, typed := expr.Range().Start.Line, expr.Range().SliceBytes(src)
	switch expr := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return hclValue(expr.Expression, src)
	case *hclsyntax.TupleConsExpr:
		list := &node{kind: kindList, line: line}
		for _, item := range expr.Exprs {
			list.items = append(list.items, hclValue(item, src))
		}
		return list
	case *hclsyntax.ObjectConsExpr:
		if entries, ok := hclEntries(expr, src); ok {
			return &node{kind: kindMap, line: line, entries: entries}
		}
	case *hclsyntax.TemplateExpr:
		if !slices.ContainsFunc(expr.Parts, func(part hclsyntax.Expression) bool { return !isStringLiteral(part) }) {
			text, _ := expr.Value(nil) // joining literal strings cannot fail
			return &node{kind: kindString, line: line, text: text.AsString()}
		}
	case *hclsyntax.LiteralValueExpr, *hclsyntax.UnaryOpExpr:
		// YAML spells null, bools and numbers as HCL does, and readPlain keeps every digit.
		if string(typed) == "null" {
			return &node{kind: kindNull, line: line}
		}
		if r := readPlain(string(typed)); r.kind != kindString {
			return &node{kind: r.kind, line: line, text: r.text}
		}
	}
	computed := &node{kind: kindComputed, line: line, text: string(typed)}
	_ = hclsyntax.VisitAll(expr, func(part hclsyntax.Node) hcl.Diagnostics { // the visitor reports nothing
		if isStringLiteral(part) {
			computed.items = append(computed.items, &node{kind: kindString, text: part.(*hclsyntax.LiteralValueExpr).Val.AsString()})
		}
		return nil
	})
	return computed
}

func isStringLiteral(part hclsyntax.Node) bool {
	literal, ok := part.(*hclsyntax.LiteralValueExpr)
	return ok && literal.Val.Type() == cty.String
}

// hclEntries returns false if only the engine can tell what some key is.
func hclEntries(object *hclsyntax.ObjectConsExpr, src []byte) ([]entry, bool) {
	var entries []entry
	for _, item := range object.Items {
		name := hcl.ExprAsKeyword(item.KeyExpr)
		if name == "" {
			key := hclValue(item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr).Wrapped, src)
			// The engine respells a number that is a key, unless it is a plain integer.
			if key.kind != kindString && (key.kind != kindNumber || strings.ContainsAny(key.text, "-.eE")) {
				return nil, false
			}
			name = key.text
		}
		entries = append(entries, entry{key: name, line: item.KeyExpr.Range().Start.Line, value: hclValue(item.ValueExpr, src)})
	}
	return foldRepeated(entries), true
}
