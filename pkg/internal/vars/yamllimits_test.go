package vars

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/assert"
)

// yamlCounts has the text twice, since the counter may leave out white space and take an escape for one byte.
type yamlCounts struct{ Values, Deepest, Bytes, Letters int }

func (counts *yamlCounts) add(y *yaml.Node, depth int) {
	y = unaliased(y)
	counts.Values++
	counts.Deepest = max(counts.Deepest, depth)
	counts.addText(y.Value)
	for i, content := range y.Content {
		if y.Kind == yaml.MappingNode && i%2 == 0 {
			counts.addText(unaliased(content).Value)
		} else {
			counts.add(content, depth+1)
		}
	}
}

func (counts *yamlCounts) addText(text string) {
	counts.Bytes += len(text)
	counts.Letters += strings.Count(text, "z")
}

// countedByLibrary returns false for a text that we refuse anyway.
func countedByLibrary(text string) (counts yamlCounts, valid bool) {
	spent := &budget{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return counts, errors.Is(err, io.EOF)
		}
		root := document.Content[0]
		if spent.spendYAML(root, 0) != nil {
			return counts, false
		}
		if _, err := yamlValue(root); err != nil {
			return counts, false
		}
		counts.add(root, 0)
	}
}

// compareYAMLCounts returns the number of values in a valid text.
func compareYAMLCounts(t *testing.T, text string) int {
	got := countYAML(text)
	want, valid := countedByLibrary(text)
	if !valid {
		return 0
	}
	if got.values != want.Values || got.deepest != want.Deepest || got.bytes > want.Bytes || got.bytes < want.Letters {
		t.Fatalf("%q: got %+v and depth %d, want %+v", text, got.budget, got.deepest, want)
	}
	return want.Values
}

var yamlPieces = []string{
	"\n", "\n", "\n", "\n ", "\n  ", "\n    ", " ", "- ", "- ", "\n- ", "-", "a: ", "\nb: ", "\n  c:", `"k": `, ":", ": ", "\n: ", "z", "z", "1,2,3", ",", ",",
	"[", "]", "{", "}", "[z, ", "{z: z}", `"`, "'", `\`, `\x7a`, "|", ">", "|2", "|-\n  ", "#", " # ", "&a ", "&b ", "*a", "*b", "!!str ", "!t ", "? ", "?",
	"\t", "---", "\n--- ", "\n...\n", "%", "\r", "\u2028",
}

func TestYAMLCounterAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for range 10_000 {
		for _, text := range []string{"", "v: ", "- &a [z, [z]]\n- ", "v: ["} {
			for range random.IntN(12) {
				text += yamlPieces[random.IntN(len(yamlPieces))]
			}
			if strings.HasPrefix(text, "v: [") {
				text += "]"
			}
			compared += compareYAMLCounts(t, text)
		}
	}
	if compared < 10_000 {
		t.Errorf("only %d values were compared, so the test shows little", compared)
	}
}

var everyYAMLForm = []string{
	"%YAML 1.1\n--- !!map\n# c\nbase: &a\n  &k z: [1, {z: 2}, z: 3, ? z]\n  l:\n  - - *k\n    - z: !t &b\n        z\n  -\nuse:\n  <<: *a\n  *k : *b\n...\n---\n",
	"a: \"z\\\"\n  - z: \\\n  \\x7a\"\nb: 'z''\n  [z'\nc: z\n  - z, \"z\n  # c\nd: |+2 # c\n    - z\n\n  z: [\ne:\n>-\n z\n",
	"? z\n: - z\n  - ? |\n      z\n    : z\n? y\n&a : {\"z\":z, ? y, x: &b\n !t [z z\n z,], w}\r",
}

func TestYAMLCounterFollowsEveryForm(t *testing.T) {
	var values []int
	for _, text := range everyYAMLForm {
		values = append(values, compareYAMLCounts(t, text))
	}
	assert.Equal(t, values, []int{34, 6, 12})
}

func FuzzYAMLCounter(f *testing.F) {
	for _, seed := range everyYAMLForm {
		f.Add(seed)
	}
	// readText lets only UTF-8 through, and takes off its mark.
	f.Fuzz(func(t *testing.T, text string) {
		compareYAMLCounts(t, strings.TrimLeft(strings.ToValidUTF8(text, ""), byteOrderMark))
	})
}
