package diagnose

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSuggest(t *testing.T) {
	candidates := []string{"zones", "plan_only", "zone", "id", "bone"}
	for word, want := range map[string]string{
		"planOnly": "plan_only", "PLAN-ONLY": "plan_only", "pln_onyl": "", "plan_onyl": "plan_only",
		"zoness": "zones", "tone": "bone", "ip": "", "ID": "id", "": "",
	} {
		if got := Suggest(word, candidates); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestSuggesterAgreesWithSuggest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	letters := []rune("abcAé_1")
	// The long prefix makes names fall on both sides of the longest that is indexed.
	for _, prefix := range []string{"", strings.Repeat("x", longestIndexed-4)} {
		name := func() string {
			text := prefix
			for range 1 + random.IntN(9) {
				text += string(letters[random.IntN(len(letters))])
			}
			return text
		}
		candidates := make([]string, 2*wordsBeforeIndex)
		for i := range candidates {
			candidates[i] = name()
		}
		suggester := NewSuggester(candidates)
		for range 200 {
			word := name()
			if got, want := suggester.Suggest(word), Suggest(word, candidates); got != want {
				t.Fatalf("%q: got %q, want %q", word, got, want)
			}
		}
	}
}
