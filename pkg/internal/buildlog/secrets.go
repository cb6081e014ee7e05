package buildlog

import (
	"strings"
	"sync"

	"github.com/gohugoio/go-radix"
)

// Mask stands where a secret was.
const Mask = "<redacted>"

const (
	// holdFrom is how many leading bytes of a secret make a stream wait for more.
	holdFrom = 4
	// The spellings of a secret take several times its size. So of one that has hugeSecret bytes or more,
	// only the first hugeStart bytes are spelt out at once, and the rest when those turn up in a text.
	hugeSecret = 1 << 20
	hugeStart  = 1 << 10
	// Many long secrets add up to the same. Once hugeTotal bytes have been spelt out, one of longSecret bytes counts as huge.
	hugeTotal  = 1 << 20
	longSecret = 16 << 10
)

// Secrets is a set of values to mask. Matching ignores white space, because
// engines wrap and indent what they print. The zero value is empty.
//
// The patterns are kept in radix trees. An Aho-Corasick automaton takes a hundred
// bytes for each byte of a pattern, and must be built again whenever one is added.
type Secrets struct {
	mu sync.Mutex
	// added has every value so far, since a put names the state's secrets each time that it reads them.
	added          map[string]bool
	secret, public *radix.Tree[struct{}]
	// huge leads from the patterns of a huge secret's start to a function that adds the whole of it.
	huge *radix.Tree[[]func()]
	// speltOut counts the bytes of the secrets that were not huge.
	speltOut int
	// starts has the first two bytes of each pattern. It spares most bytes of a log the trees.
	starts *[256][256]bool
}

func (s *Secrets) lock() {
	s.mu.Lock()
	if s.added == nil {
		s.added, s.starts = map[string]bool{}, new([256][256]bool)
		s.secret, s.public, s.huge = radix.New[struct{}](), radix.New[struct{}](), radix.New[[]func()]()
	}
}

// Add registers each value in every spelling that a log is likely to show.
func (s *Secrets) Add(values ...string) {
	s.lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if !s.added[value] {
			s.added[value] = true
			s.add(value)
		}
	}
}

func (s *Secrets) add(value string) {
	var ofStart []string
	if len(value) >= hugeSecret || len(value) >= longSecret && s.speltOut >= hugeTotal {
		ofStart = patterns(strings.ToValidUTF8(value[:hugeStart], "")) // the cut may fall inside a character
	}
	if len(ofStart) == 0 {
		s.speltOut += len(value)
		s.insert(s.secret, patterns(value)...)
		return
	}
	s.insert(s.secret, ofStart...)
	addWhole := sync.OnceFunc(func() { s.insert(s.secret, patterns(value)...) })
	for _, pattern := range ofStart {
		others, _ := s.huge.Get(pattern)
		s.huge.Insert(pattern, append(others, addWhole))
	}
}

func (s *Secrets) addPublic(values []string) {
	s.lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if pattern := squeeze(value); len(pattern) > holdFrom { // no secret fits into a shorter one
			s.insert(s.public, pattern)
		}
	}
}

func (s *Secrets) insert(tree *radix.Tree[struct{}], patterns ...string) {
	for _, pattern := range patterns {
		tree.Insert(pattern, struct{}{})
		s.starts[pattern[0]][pattern[1]] = true
	}
}

// Redact masks every secret in text.
func (s *Secrets) Redact(text string) string {
	search := search{secrets: s}
	search.feed(squeeze(text))
	search.finish()
	return masked(text, search.hidden)
}

// longestAt returns the lengths of the longest secret and the longest public value that squeezed starts with.
func (s *Secrets) longestAt(squeezed string) (secret, public int) {
	if !s.mayStart(squeezed) {
		return 0, 0
	}
	s.spellOutHuge(squeezed)
	secretPattern, _, _ := s.secret.LongestPrefix(squeezed)
	publicPattern, _, _ := s.public.LongestPrefix(squeezed)
	return len(secretPattern), len(publicPattern)
}

// mayGoOn reports whether squeezed is the start of a longer secret or public value.
func (s *Secrets) mayGoOn(squeezed string) bool {
	if len(squeezed) > maxPattern || !s.mayStart(squeezed) {
		return false
	}
	s.spellOutHuge(squeezed)
	longer := false
	findLonger := radix.WalkFn[struct{}](func(pattern string, none struct{}) (radix.WalkFlag, struct{}, error) {
		if pattern == squeezed {
			return radix.WalkContinue, none, nil
		}
		longer = true
		return radix.WalkStop, none, nil
	})
	// A walk fails only if its function does.
	_ = s.secret.WalkPrefix(squeezed, findLonger)
	_ = s.public.WalkPrefix(squeezed, findLonger)
	return longer
}

func (s *Secrets) mayStart(squeezed string) bool {
	return len(squeezed) >= holdFrom && s.starts[squeezed[0]][squeezed[1]]
}

// spellOutHuge adds the whole of each huge secret whose start squeezed starts with.
func (s *Secrets) spellOutHuge(squeezed string) {
	for {
		start, adders, found := s.huge.LongestPrefix(squeezed)
		if !found {
			return
		}
		s.huge.Delete(start)
		for _, addWhole := range adders {
			addWhole()
		}
	}
}
