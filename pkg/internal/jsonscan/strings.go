package jsonscan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"terraform-resource/internal/lazy"
)

// pieceSize is about how much of a string StringPieces takes at once.
const pieceSize = 32 << 10

// lookAhead holds the longest escape. It is fixed, so that a string is cut in the same places however it arrives.
const lookAhead = 256

// Next returns the first byte of the next value without taking it, or 0 if there is none.
func (s *Scanner) Next() byte {
	c, _ := s.peek() // reading the value reports the error
	return c
}

// Rest returns the input that the scanner has not consumed.
func (s *Scanner) Rest() io.Reader { return s.in }

// StringPieces consumes a string of any length, and hands on its content in pieces of whole characters.
func (s *Scanner) StringPieces(each func(piece string)) error {
	if !s.accept('"') {
		return s.fault()
	}
	quoted := []byte{'"'}
	for {
		ahead, err := s.in.Peek(lookAhead)
		if len(ahead) == 0 {
			return unexpected(err)
		}
		ended := ahead[0] == '"'
		if ended || len(quoted) >= pieceSize && utf8.RuneStart(ahead[0]) {
			var piece string
			if json.Unmarshal(append(quoted, '"'), &piece) != nil {
				return fmt.Errorf("invalid JSON before byte %d", s.offset)
			}
			each(piece)
			quoted = quoted[:1]
		}
		unit := ahead[:min(len(ahead), unitLength(ahead))]
		quoted = append(quoted, unit...)
		s.offset += int64(len(unit))
		_, _ = s.in.Discard(len(unit)) // they have been peeked
		if ended {
			return nil
		}
	}
}

var surrogatePair = lazy.Regexp(`(?i)^\\ud[89ab][0-9a-f]{2}\\ud[c-f]`)

// unitLength returns how many bytes at the start of a string's text to take at once, without cutting an escape.
func unitLength(text []byte) int {
	switch {
	case text[0] == '"', !utf8.RuneStart(text[0]):
		return 1
	case text[0] != '\\':
		if end := bytes.IndexAny(text, `"\`); end >= 0 {
			return end
		}
		return len(text)
	case len(text) < 3 || text[1] != 'u':
		return len(`\n`)
	case text[2] != '0' && surrogatePair().Match(text):
		return len(`\ud83d\ude00`)
	}
	return len(`\u003c`)
}
