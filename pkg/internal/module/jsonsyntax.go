package module

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// jsonBlocks gives the number of labels of each block that matters here, by the
// type of its parent. JSON itself does not tell blocks from arguments.
var jsonBlocks = map[string]map[string]int{
	"": {
		"terraform": 0, "locals": 0, "import": 0, "removed": 0, "variable": 1, "output": 1, "module": 1,
		"provider": 1, "check": 1, "resource": 2, "data": 2, "ephemeral": 2, "action": 2,
	},
	"terraform":                 {"required_providers": 0, "encryption": 0},
	"encryption":                {"key_provider": 2, "method": 2, "state": 0, "plan": 0, "remote_state_data_sources": 0},
	"state":                     {"fallback": 0},
	"plan":                      {"fallback": 0},
	"fallback":                  {"fallback": 0},
	"remote_state_data_sources": {"default": 0, "remote_state_data_source": 1},
	"variable":                  {"validation": 0},
	"resource":                  {"connection": 0, "provisioner": 1, "dynamic": 1},
	"data":                      {"dynamic": 1},
	"provider":                  {"dynamic": 1},
	"dynamic":                   {"content": 0},
	"content":                   {"dynamic": 1},
	"removed":                   {"connection": 0, "provisioner": 1},
	"provisioner":               {"connection": 0},
}

// nativeSyntax rewrites a .tf.json file in native syntax, whose expressions,
// unlike those of hcl's JSON parser, can be taken apart and copied as text.
func nativeSyntax(content []byte) []byte {
	var out bytes.Buffer
	writeBody(&out, "", content)
	return out.Bytes()
}

type jsonMember struct {
	name  string
	value json.RawMessage
}

// jsonMembers keeps repeated names, and reads a list of objects as one object:
// both are ways to write several blocks.
func jsonMembers(raw json.RawMessage) []jsonMember {
	var members []jsonMember
	for _, object := range jsonItems(raw) {
		decoder := json.NewDecoder(bytes.NewReader(object))
		if open, _ := decoder.Token(); open != json.Delim('{') {
			continue
		}
		for decoder.More() {
			var member jsonMember
			token, err := decoder.Token()
			if err != nil || decoder.Decode(&member.value) != nil {
				break
			}
			member.name, _ = token.(string)
			members = append(members, member)
		}
	}
	return members
}

func jsonItems(raw json.RawMessage) []json.RawMessage {
	var items []json.RawMessage
	if bytes.HasPrefix(bytes.TrimSpace(raw), []byte("[")) && json.Unmarshal(raw, &items) == nil {
		return items
	}
	return []json.RawMessage{raw}
}

func writeBody(out *bytes.Buffer, parent string, raw json.RawMessage) {
	for _, member := range jsonMembers(raw) {
		if labels, ok := jsonBlocks[parent][member.name]; ok {
			writeBlocks(out, member.name, member.name, labels, member.value)
			continue
		}
		if parent == "" || !hclsyntax.ValidIdentifier(member.name) {
			continue
		}
		out.WriteString(member.name + " = ")
		var text string
		switch {
		case json.Unmarshal(member.value, &text) == nil && isBareExpression(parent, member.name, text):
			out.WriteString(text)
		case parent == "variable":
			writeExpression(out, member.value, quoteLiteral)
		default:
			writeExpression(out, member.value, quoteTemplate)
		}
		out.WriteByte('\n')
	}
}

// isBareExpression recognises the strings that the engine parses as an
// expression and not as a template.
func isBareExpression(parent, name, text string) bool {
	switch name {
	case "type":
		return parent == "variable" && text != ""
	case "iterator":
		return parent == "dynamic" && text != ""
	case "method":
		return strings.HasPrefix(text, "method.")
	case "keys", "chain":
		return strings.HasPrefix(text, "key_provider.")
	}
	return false
}

func writeBlocks(out *bytes.Buffer, typ, header string, labels int, raw json.RawMessage) {
	if labels > 0 {
		for _, member := range jsonMembers(raw) {
			writeBlocks(out, typ, header+" "+quoteLiteral(member.name), labels-1, member.value)
		}
		return
	}
	for _, body := range jsonItems(raw) {
		out.WriteString(header + " {\n")
		writeBody(out, typ, body)
		out.WriteString("}\n")
	}
}

func writeExpression(out *bytes.Buffer, raw json.RawMessage, quote func(string) string) {
	var text string
	switch {
	case raw[0] == '{':
		out.WriteByte('{')
		for _, member := range jsonMembers(raw) {
			fmt.Fprintf(out, "%s = ", quote(member.name))
			writeExpression(out, member.value, quote)
			out.WriteByte(',')
		}
		out.WriteByte('}')
	case raw[0] == '[':
		out.WriteByte('[')
		for _, item := range jsonItems(raw) {
			writeExpression(out, item, quote)
			out.WriteByte(',')
		}
		out.WriteByte(']')
	case raw[0] == '"' && json.Unmarshal(raw, &text) == nil:
		out.WriteString(quote(text))
	default:
		out.Write(raw)
	}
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
