package module

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// labelCounts gives the number of labels of each block that matters here, by the
// type of its parent. JSON itself does not tell blocks from arguments.
var labelCounts = map[string]map[string]int{
	"": {
		"terraform": 0, "locals": 0, "import": 0, "removed": 0, "variable": 1, "output": 1, "module": 1,
		"provider": 1, "check": 1, "resource": 2, "data": 2, "ephemeral": 2, "action": 2, "language": 0,
	},
	"language":                  {"compatible_with": 0},
	"terraform":                 {"required_providers": 0, "encryption": 0, "backend": 1, "cloud": 0},
	"encryption":                {"key_provider": 2, "method": 2, "state": 0, "plan": 0, "remote_state_data_sources": 0},
	"state":                     {"fallback": 0},
	"plan":                      {"fallback": 0},
	"fallback":                  {"fallback": 0},
	"remote_state_data_sources": {"default": 0, "remote_state_data_source": 1},
	"variable":                  {"validation": 0},
	"check":                     {"data": 2},
	"resource":                  {"connection": 0, "provisioner": 1, "dynamic": 1},
	"data":                      {"dynamic": 1},
	"provider":                  {"dynamic": 1},
	"dynamic":                   {"content": 0},
	"content":                   {"dynamic": 1},
	"removed":                   {"connection": 0, "provisioner": 1},
	"provisioner":               {"connection": 0},
}

// jsonFile is the content of a .tf.json file. The expressions of hcl's JSON
// parser can be neither taken apart nor copied into a .tf file, so each is
// respelt in native syntax.
type jsonFile []byte

func parseJSON(path string, content []byte) ([]*Block, hcl.Diagnostics) {
	file, diags := hcljson.Parse(content, path)
	top := jsonFile(content).block(&hcl.Block{Body: file.Body})
	return top.Blocks, diags
}

// block takes what it can. A block of the wrong shape is the engine's to report.
func (f jsonFile) block(parsed *hcl.Block) *Block {
	var schema hcl.BodySchema
	for typ, labels := range labelCounts[parsed.Type] {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: typ, LabelNames: make([]string, labels)})
	}
	block := newBlock(parsed)
	content, rest, _ := parsed.Body.PartialContent(&schema)
	for _, nested := range content.Blocks {
		block.Blocks = append(block.Blocks, f.block(nested))
	}
	attributes, _ := rest.JustAttributes()
	for name, attribute := range attributes {
		text, _ := literal(attribute.Expr)
		switch {
		case isBareExpression(parsed.Type, name, text):
		case parsed.Type == "variable":
			text = f.respell(attribute.Expr, quoteLiteral)
		default:
			text = f.respell(attribute.Expr, quoteTemplate)
		}
		expr, _ := hclsyntax.ParseExpression([]byte(text), block.File, hcl.InitialPos)
		block.Arguments[name] = Argument{expr, []byte(text)}
	}
	return block
}

// isBareExpression recognises the strings that the engine parses as an
// expression and not as a template.
func isBareExpression(parent, name, text string) bool {
	switch name {
	case "type":
		return parent == "variable" && text != ""
	case "to":
		return parent == "import" && text != ""
	case "iterator":
		return parent == "dynamic" && text != ""
	case "method":
		return strings.HasPrefix(text, "method.")
	case "keys", "chain":
		return strings.HasPrefix(text, "key_provider.")
	}
	return false
}

func (f jsonFile) respell(expr hcl.Expression, quote func(string) string) string {
	var parts []string
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		for _, item := range items {
			parts = append(parts, f.respell(item, quote))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		for _, pair := range pairs {
			parts = append(parts, f.respell(pair.Key, quote)+"="+f.respell(pair.Value, quote))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	if text, isString := literal(expr); isString {
		return quote(text)
	}
	return string(expr.Range().SliceBytes(f))
}

func quoteLiteral(text string) string {
	return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes())
}

var literalEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// quoteTemplate escapes the literal parts of a template and leaves its
// interpolations as they are.
func quoteTemplate(text string) string {
	tokens, diags := hclsyntax.LexTemplate([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return quoteLiteral(text)
	}
	var out strings.Builder
	copied, depth := 0, 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenTemplateSeqEnd:
			depth--
		case hclsyntax.TokenStringLit:
			if depth == 0 {
				out.WriteString(text[copied:token.Range.Start.Byte])
				out.WriteString(literalEscapes.Replace(string(token.Bytes)))
				copied = token.Range.End.Byte
			}
		}
	}
	if depth != 0 {
		return quoteLiteral(text)
	}
	return `"` + out.String() + text[copied:] + `"`
}
