package module

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// ParseSettings reads a file for -backend-config. As for the engine, it is JSON if its name ends in .json, and otherwise HCL.
func ParseSettings(name string, content []byte) (map[string]json.RawMessage, error) {
	if strings.HasSuffix(name, ".json") {
		return parseJSONSettings(name, content)
	}
	file, diags := hclsyntax.ParseConfig(append(content, '\n'), name, hcl.InitialPos) // a heredoc at the very end needs a line end
	if diags.HasErrors() {
		return nil, firstFault(name, diags)
	}
	body := file.Body.(*hclsyntax.Body)
	top := &Block{Arguments: map[string]Argument{}, Blocks: nativeBlocks(body, content)}
	for key, attribute := range body.Attributes {
		top.Arguments[key] = Argument{Expr: attribute.Expr}
	}
	if len(ofType(top.Blocks, "terraform"))+len(ofType(top.Blocks, "backend")) > 0 {
		return nil, fmt.Errorf("%s: the settings must stand by themselves, without a `terraform` or `backend` block round them", name)
	}
	settings, computed, err := constants(top)
	if len(computed) > 0 {
		return nil, fmt.Errorf("%s: `%s` is not a constant; put quotes round text, and use no variable or function", name, computed[0])
	}
	return settings, err
}

func parseJSONSettings(name string, content []byte) (map[string]json.RawMessage, error) {
	file, diags := hcljson.Parse(content, name)
	if diags.HasErrors() {
		return nil, firstFault(name, diags)
	}
	attributes, diags := file.Body.JustAttributes()
	if diags.HasErrors() {
		return nil, firstFault(name, diags)
	}
	settings := map[string]json.RawMessage{}
	for key, attribute := range attributes {
		settings[key] = attribute.Expr.Range().SliceBytes(content)
	}
	return settings, nil
}
