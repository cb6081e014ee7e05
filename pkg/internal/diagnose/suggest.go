package diagnose

import (
	"hash/maphash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agext/levenshtein"
)

const (
	// maxEdits is how many letters a misspelling may add, drop or change.
	maxEdits = 2
	// wordsBeforeIndex is about how many searches through all candidates cost as much as indexing them.
	wordsBeforeIndex = 20
	// longestIndexed is the most letters that a name in the index has. Its keys grow with the square of its length.
	longestIndexed = 100
)

// Suggest returns the candidate that word most likely misspells, or "" when
// none is close. The order of the candidates does not matter.
func Suggest(word string, candidates []string) string {
	best, bestEdits := "", maxEdits
	for _, candidate := range candidates {
		edits, near := editsTo(candidate, word)
		if near && (best == "" || edits < bestEdits || edits == bestEdits && candidate < best) {
			best, bestEdits = candidate, edits
		}
	}
	return best
}

// editsTo counts the edits between word and candidate. They are near if those are few, and leave most of the candidate.
func editsTo(candidate, word string) (edits int, near bool) {
	a, b := bare(candidate), bare(word)
	if max(len(a), len(b))-min(len(a), len(b)) > maxEdits*utf8.UTFMax {
		return 0, false
	}
	edits = levenshtein.Distance(a, b, nil)
	return edits, edits <= maxEdits && 2*edits < len(candidate)
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// bare makes planOnly, plan-only and PLAN_ONLY the same word.
func bare(word string) string { return strings.ToLower(separators.Replace(word)) }

func letters(word string) int { return utf8.RuneCountInString(bare(word)) }

// Suggester answers as Suggest does, for many words among many candidates.
//
// Two words that are n edits apart become equal if the right letters, at most
// n, are deleted from each. So it files each candidate under all that such
// deletions leave of it, and compares a word only with those that share a key.
type Suggester struct {
	candidates []string // sorted
	asked      int
	// index is sorted. An element has a key in its upper half, and the position of a candidate in its lower.
	index []uint64
}

// NewSuggester is cheap, since the index is made only once many words have been asked for.
func NewSuggester(candidates []string) *Suggester {
	return &Suggester{candidates: slices.Sorted(slices.Values(candidates))}
}

// Suggest returns the candidate that word most likely misspells, or "".
func (s *Suggester) Suggest(word string) string {
	s.asked++
	few := s.asked <= wordsBeforeIndex || len(s.candidates) <= wordsBeforeIndex
	if few || letters(word)+maxEdits > longestIndexed {
		return Suggest(word, s.candidates)
	}
	if s.index == nil {
		s.makeIndex()
	}
	for edits := range maxEdits + 1 {
		best := len(s.candidates)
		for _, key := range keys(word, edits) {
			best = s.firstMatch(key, word, edits, best)
		}
		if best < len(s.candidates) {
			return s.candidates[best]
		}
	}
	return ""
}

func (s *Suggester) makeIndex() {
	for position, candidate := range s.candidates {
		if letters(candidate) > longestIndexed {
			continue
		}
		for edits := range maxEdits + 1 {
			for _, key := range keys(candidate, edits) {
				s.index = append(s.index, key+uint64(position))
			}
		}
	}
	slices.Sort(s.index)
}

// firstMatch returns the position of the first candidate under key that is so
// many edits from word, or best if that comes earlier.
func (s *Suggester) firstMatch(key uint64, word string, edits, best int) int {
	start, _ := slices.BinarySearch(s.index, key)
	for _, element := range s.index[start:] {
		position := element - key
		if position >= uint64(best) { // as it is under any later key
			break
		}
		found, near := editsTo(s.candidates[position], word)
		if near && found == edits {
			return int(position)
		}
	}
	return best
}

var keySeed = maphash.MakeSeed()

// keys hashes all that is left of word by deleting up to so many letters. The lower half of each key is zero.
func keys(word string, edits int) []uint64 {
	var all []uint64
	var add func(kept, rest string, deletions int)
	add = func(kept, rest string, deletions int) {
		all = append(all, (maphash.String(keySeed, kept+rest)+uint64(edits))<<32)
		if deletions == 0 {
			return
		}
		for i, letter := range rest {
			add(kept+rest[:i], rest[i+utf8.RuneLen(letter):], deletions-1)
		}
	}
	add("", bare(word), edits)
	slices.Sort(all)
	return slices.Compact(all)
}
