package diagnose

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest returns the candidate that word most likely misspells, or "" when
// none is close. The order of the candidates does not matter.
func Suggest(word string, candidates []string) string {
	best, bestDistance := "", 3
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		distance := levenshtein.Distance(bare(word), bare(candidate), nil)
		if distance < bestDistance && 2*distance < len(candidate) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// bare makes planOnly, plan-only and PLAN_ONLY the same word.
func bare(word string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(word))
}
