package module

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"terraform-resource/internal/fspath"
	"terraform-resource/pkg/internal/diagnose"
)

// CommentHidingText returns the line of the first comment that hides text after a lone CR.
// An editor shows that text on a line of its own, but HCL ends a line comment only at an LF.
func CommentHidingText(src []byte) (line int, found bool) {
	hasLoneCR := bytes.Count(src, []byte("\r")) > bytes.Count(src, []byte("\r\n"))
	if !hasLoneCR {
		return 0, false
	}
	tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos) // the engine reports faults of syntax
	for _, token := range tokens {
		text := strings.TrimSpace(string(token.Bytes))
		isLineComment := token.Type == hclsyntax.TokenComment && !strings.HasPrefix(text, "/*")
		if isLineComment && strings.Contains(text, "\r") {
			return token.Range.Start.Line, true
		}
	}
	return 0, false
}

// CheckComments refuses the root and local modules if a comment in them hides text.
// The engine would load them without complaint, and destroy the resources in that text.
func (m *Module) CheckComments(buildDir string) error {
	var places []string
	for _, dir := range m.local {
		for _, file := range dir.Files {
			line, found := CommentHidingText(file.Content)
			if found && !strings.HasSuffix(file.Path, ".json") {
				name, _ := fspath.Within(fspath.Real(buildDir), file.Path)
				places = append(places, fmt.Sprintf("%s:%d", name, line))
			}
		}
	}
	if len(places) == 0 {
		return nil
	}
	return &diagnose.Problem{
		Summary: "a comment hides the text after a stray CR",
		Details: places,
		Advice:  "The engine does not end a line at a CR alone, so it would skip that text and destroy any resources in it.\nSave each file with LF or CRLF line ends.",
	}
}
