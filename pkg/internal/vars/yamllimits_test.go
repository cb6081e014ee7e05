package vars

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// A count that is too high would refuse a file that is within the limit.
func TestLeastYAMLValuesIsNeverTooHigh(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\n", "\n ", "\n  ", "\n    ", " ", "- ", "- ", "-", "a: ", "b: ", "c:", `"k": `, ":", "x", "1", "1,2,3", ",", ",", "[", "]", "{", "}",
		`"`, "'", `\`, "|", ">", "|2", "#", " # ", "&a ", "*a", "!!str ", "? ", "\t", "---", "...", "\r", "\u2028",
	}
	random := rand.New(rand.NewPCG(1, 2))
	counted := 0
	for range 100_000 {
		var built strings.Builder
		built.WriteString("v: ")
		for range random.IntN(14) {
			built.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := built.String()
		var spent budget
		if !countsByLibrary(text, &spent) {
			continue
		}
		least := leastYAMLValues(text)
		if least > spent.values {
			t.Fatalf("%q has %d values, not at least %d", text, spent.values, least)
		}
		counted += max(0, least-1) // the first is the key v
	}
	if counted < 500 {
		t.Errorf("only %d values were counted, so the test shows little", counted)
	}
}

func countsByLibrary(text string, spent *budget) bool {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return errors.Is(err, io.EOF)
		}
		if spent.spendYAML(document.Content[0], 0) != nil {
			return false
		}
	}
}
