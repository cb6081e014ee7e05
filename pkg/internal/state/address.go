package state

import (
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Import is an existing object to bring into a state. Its Address is in the form of NormalAddress.
type Import struct {
	Address string `json:"address"`
	ID      string `json:"id"`
}

var errNotAddress = errors.New("not an address")

// parseTraversal reads an address as engines do.
func parseTraversal(text string) (hcl.Traversal, error) {
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, errNotAddress
	}
	return traversal, nil
}

// NormalAddress returns the address of a module, a resource or an instance as
// current engines print it, so that two spellings of one address compare equal.
func NormalAddress(text string) (string, error) {
	traversal, err := parseTraversal(text)
	if err != nil {
		// JSON and Terraform 0.13 leave "${" in a key as it is, where HCL would start a template.
		traversal, err = parseTraversal(strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text))
	}
	if err != nil {
		return "", err
	}
	return Address(traversal), nil
}

// Address spells a traversal as NormalAddress does.
func Address(traversal hcl.Traversal) string {
	return string(hclwrite.TokensForTraversal(traversal).Bytes())
}

// indexStep spells the index_key of a stored instance as the last step of its address.
func indexStep(key any) string {
	if text, isString := key.(string); isString {
		return "[" + string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) + "]"
	}
	return "[" + Text(key) + "]"
}
