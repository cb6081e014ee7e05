// Package jsonscan walks JSON in constant memory. encoding/json cannot: it
// buffers each value whole, and one string in a plan can be tens of megabytes.
package jsonscan

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"strings"
)

// Scanner only finds where values end. Those that are kept go to encoding/json.
type Scanner struct {
	// KeepLongStrings stops Decode from putting a digest in place of a long string.
	KeepLongStrings bool

	in     *bufio.Reader
	offset int64
	// escaped says whether the last string held a backslash.
	escaped bool
}

// longestString is the length past which a kept string is replaced by a digest.
// It is longer than any path or address.
const longestString = 16 << 10

// ErrStop is for a callback that has found what it came for. It ends the walk, which returns it.
var ErrStop = errors.New("stop scanning")

// New returns a scanner that stands before the first value of r.
func New(r io.Reader) *Scanner { return &Scanner{in: bufio.NewReaderSize(r, 64<<10)} }

// peek skips white space and returns the next byte without taking it.
func (s *Scanner) peek() (byte, error) {
	for {
		c, err := s.in.ReadByte()
		if err != nil {
			return 0, unexpected(err)
		}
		if c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c, s.in.UnreadByte()
		}
		s.offset++
	}
}

// accept takes the next byte if it is c.
func (s *Scanner) accept(c byte) bool {
	if next, err := s.peek(); err != nil || next != c {
		return false
	}
	s.offset++
	_, _ = s.in.Discard(1)
	return true
}

func (s *Scanner) fault() error {
	if _, err := s.peek(); err != nil {
		return err
	}
	return fmt.Errorf("invalid JSON at byte %d", s.offset)
}

// Object calls member, which must consume one value, for each key. It takes
// null for an empty object.
func (s *Scanner) Object(member func(key string) error) error {
	return s.sequence('{', '}', func() error {
		var key string
		if c, _ := s.peek(); c != '"' || s.Decode(&key) != nil || !s.accept(':') {
			return s.fault()
		}
		return member(key)
	})
}

// Members maps keys to functions that each consume one value.
type Members map[string]func() error

// Pick reads the given members of an object, and skips the others.
func (s *Scanner) Pick(members Members) error {
	return s.Object(func(key string) error {
		if read, wanted := members[key]; wanted {
			return read()
		}
		return s.Skip()
	})
}

// Member is Pick for one key.
func (s *Scanner) Member(key string, read func() error) error { return s.Pick(Members{key: read}) }

// Into returns a function for Members that decodes a value.
func (s *Scanner) Into(target any) func() error {
	return func() error { return s.Decode(target) }
}

// Array calls item, which must consume one value, for each element.
func (s *Scanner) Array(item func() error) error { return s.sequence('[', ']', item) }

func (s *Scanner) sequence(open, end byte, item func() error) error {
	if c, _ := s.peek(); c == 'n' {
		var null *struct{}
		return s.Decode(&null)
	}
	if !s.accept(open) {
		return s.fault()
	}
	if s.accept(end) {
		return nil
	}
	for {
		if err := item(); err != nil {
			return err
		}
		if s.accept(end) {
			return nil
		}
		if !s.accept(',') {
			return s.fault()
		}
	}
}

// Skip consumes one value.
func (s *Scanner) Skip() error { return s.value(nil) }

// Decode unmarshals the next value. Its errors never quote the input, which may be secret.
func (s *Scanner) Decode(target any) error {
	var kept bytes.Buffer
	if err := s.value(&kept); err != nil {
		return err
	}
	if json.Unmarshal(kept.Bytes(), target) != nil {
		return fmt.Errorf("invalid JSON before byte %d", s.offset)
	}
	return nil
}

// StringIn consumes a string, and returns its content as a part of source, which holds the bytes that the
// scanner reads. Only a string with escapes has to be copied.
func (s *Scanner) StringIn(source io.ReaderAt) (*io.SectionReader, error) {
	if c, _ := s.peek(); c != '"' {
		return nil, fmt.Errorf("no string at byte %d", s.offset)
	}
	start := s.offset
	if err := s.Skip(); err != nil {
		return nil, err
	}
	size := s.offset - start
	if !s.escaped {
		return io.NewSectionReader(source, start+1, size-2), nil
	}
	var text string
	if json.NewDecoder(io.NewSectionReader(source, start, size)).Decode(&text) != nil {
		return nil, fmt.Errorf("invalid JSON before byte %d", s.offset)
	}
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), nil
}

// value consumes one value, and copies it to kept unless that is nil.
func (s *Scanner) value(kept *bytes.Buffer) error {
	if c, err := s.peek(); err != nil || c == ',' || c == '}' || c == ']' {
		return s.fault()
	}
	for depth := 0; ; {
		c, err := s.in.ReadByte()
		if err != nil {
			return unexpected(err)
		}
		if depth == 0 && (c == ',' || c == '}' || c == ']') {
			return s.in.UnreadByte()
		}
		s.offset++
		if kept != nil {
			kept.WriteByte(c)
		}
		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return nil
			}
		case '"':
			if err := s.restOfString(kept); err != nil || depth == 0 {
				return err
			}
		}
	}
}

// restOfString consumes up to the closing quote. The digest that stands for a
// long string starts with a newline, so that it is never taken for a path.
func (s *Scanner) restOfString(kept *bytes.Buffer) error {
	var digest uint64
	length, backslashes := 0, 0
	start := 0
	s.escaped = false
	if kept != nil {
		start = kept.Len()
	}
	for {
		chunk, err := s.in.ReadSlice('"')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return unexpected(err)
		}
		s.offset += int64(len(chunk))
		length += len(chunk)
		s.escaped = s.escaped || bytes.IndexByte(chunk, '\\') >= 0
		if kept != nil {
			digest = crc64.Update(digest, crc64.MakeTable(crc64.ECMA), chunk)
			if length <= longestString || s.KeepLongStrings {
				kept.Write(chunk)
			}
		}

		quoted := err == nil
		if quoted {
			chunk = chunk[:len(chunk)-1]
		}
		run := len(chunk) - len(bytes.TrimRight(chunk, `\`))
		if run < len(chunk) {
			backslashes = 0
		}
		backslashes += run
		if quoted && backslashes%2 == 0 {
			break
		}
		if quoted {
			backslashes = 0
		}
	}
	if kept != nil && length > longestString && !s.KeepLongStrings {
		kept.Truncate(start)
		fmt.Fprintf(kept, `\n%x"`, digest)
	}
	return nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
