package vars

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

type hclCounts struct{ Deepest, Operators, Values int }

func countedByUs(text string) (counts hclCounts) {
	for c := (&hclCounter{rest: text}); c.rest != ""; {
		c.step()
		counts = hclCounts{max(counts.Deepest, c.depth), c.operators, c.values}
	}
	return counts
}

// countedByLexer returns false for a text that the lexer shows to be no HCL.
func countedByLexer(text string) (counts hclCounts, valid bool) {
	tokens, diags := hclsyntax.LexConfig([]byte(text), "", hcl.InitialPos)
	depth := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth++
			counts.Operators++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		case hclsyntax.TokenComma, hclsyntax.TokenEqual, hclsyntax.TokenColon:
			counts.Values++
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenDot,
			hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
			hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			counts.Operators++
		}
		counts.Deepest = max(counts.Deepest, depth)
	}
	return counts, !diags.HasErrors()
}

var hclPieces = []string{
	"[", "]", "(", ")", "{", "}", "~}", `"`, `\`, "$", "%", "${", "%{", "${~", "$${", "%%{", "<<E\n", "<<-E\n", "<<é\r\n", "<<", "E", "E\n", " E \n", "é",
	"\n", "\r\n", " ", "\t", "#", "//", "/*", "*/", "a", "e", "1", ".", "-", "+", "*", "/", "!", "?", "=", "<", ">", ":", ",", "&&", "||",
}

func TestHCLCounterAgreesWithTheLexer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		for _, text := range []string{"", `"`, "<<E\n"} {
			for range random.IntN(20) {
				text += hclPieces[random.IntN(len(hclPieces))]
			}
			compareCounts(t, text)
		}
	}
}

func FuzzHCLCounter(f *testing.F) {
	for _, seed := range []string{
		`a-b = [1.5e-3, -1, x.y, f::g(z...), {for k, v in m : k => v if a >= b && !c}]`,
		`v = "[{( \" $${ %%{ \\${"${[1]}"} %{~ if a ~}[%{ endif }" # [[` + "\n/* [\n( */ // {",
		"v = <<-E\n  [{\"\n  ${<<F\nE\nF\n}E\n  $${ \\${(1)}\n  E\nw = [<<E\nE\n]",
	} {
		f.Add(seed)
	}
	// The lexer takes some broken UTF-8 for a letter, together with the bytes after it.
	f.Fuzz(func(t *testing.T, text string) { compareCounts(t, strings.ToValidUTF8(text, "")) })
}

func compareCounts(t *testing.T, text string) {
	text += "\n" // as parseHCL does
	got := countedByUs(text)
	want, valid := countedByLexer(text)
	// The parser also descends into a text that is not valid, so no nesting may be missed there either.
	if got.Deepest < want.Deepest || valid && got != want {
		t.Fatalf("%q: got %+v, want %+v", text, got, want)
	}
}
