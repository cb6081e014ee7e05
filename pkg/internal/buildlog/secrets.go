package buildlog

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"terraform-resource/internal/lazy"
)

// Mask stands where a secret was.
const Mask = "<redacted>"

const (
	// holdFrom is how many leading bytes of a secret make a stream wait for more.
	holdFrom = 4
	// minLine is the shortest line of a multi-line secret that is masked by itself.
	minLine = 12
)

// Secrets is a set of values to mask. Matching ignores white space, because
// engines wrap and indent what they print. The zero value is empty.
type Secrets struct {
	mu       sync.RWMutex
	patterns []string // squeezed
	public   []string // squeezed
}

// ordinary matches values that would garble a log if masked, and that protect
// nothing: short words and numbers, and the words that logs are made of.
var ordinary = lazy.Regexp(`^(.{0,5}|[a-z]{0,7}|[0-9.]{0,7}|127\.0\.0\.1|0\.0\.0\.0/0|-----[A-Z0-9]+-----|` +
	`[a-z]{2}(-gov)?-(north|south|east|west|central){1,2}-?[0-9][a-z]?|` +
	`(?i:terraform|opentofu|resource|provider|postgres|password|username|database|localhost|production|development|disabled|required))$`)

// Add registers each value in every spelling that a log is likely to show.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if ordinary().MatchString(squeeze(value)) {
			continue
		}
		for _, spelling := range spellings(strings.TrimSpace(value)) {
			if pattern := squeeze(spelling); !ordinary().MatchString(pattern) && !slices.Contains(s.patterns, pattern) {
				s.patterns = append(s.patterns, pattern)
			}
		}
	}
}

func spellings(value string) []string {
	all := []string{value, url.QueryEscape(value), url.PathEscape(value), strings.NewReplacer("${", "$${", "%{", "%%{").Replace(value)}
	// Twice, for JSON inside a quoted string.
	for _, text := range []string{value, unquoted(strconv.Quote(value)), jsonEscaped(value)} {
		all = append(all, unquoted(strconv.Quote(text)), jsonEscaped(text))
	}
	if strings.Contains(value, "\n") {
		// A diff puts its own marks before each line.
		for line := range strings.Lines(value) {
			if len(squeeze(line)) >= minLine {
				all = append(all, line)
			}
		}
	}
	return all
}

func jsonEscaped(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return unquoted(string(quoted))
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

// Redact masks every secret in text.
func (s *Secrets) Redact(text string) string { return s.redactAfter("", text) }

// redactAfter masks text, counting a secret that began in the squeezed text before it.
func (s *Secrets) redactAfter(before, text string) string {
	hidden := s.cover(before + squeeze(text))
	if hidden == nil {
		return text
	}
	hidden = hidden[len(before):]
	var out strings.Builder
	masking := false
	for i := range len(text) {
		if isSpace(text[i]) {
			if inside := masking && len(hidden) > 0 && hidden[0]; !inside || text[i] == '\n' {
				out.WriteByte(text[i])
				masking = false
			}
			continue
		}
		switch {
		case !hidden[0]:
			out.WriteByte(text[i])
		case !masking:
			out.WriteString(Mask)
		}
		masking, hidden = hidden[0], hidden[1:]
	}
	return out.String()
}

// cover marks the bytes of squeezed that belong to a secret; nil means none.
func (s *Secrets) cover(squeezed string) []bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var hidden []bool
	for _, pattern := range s.patterns {
		for from := 0; ; from++ {
			at := strings.Index(squeezed[from:], pattern)
			if at < 0 {
				break
			}
			from += at
			if s.isPublic(squeezed, from, from+len(pattern)) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(squeezed))
			}
			for i := range len(pattern) {
				hidden[from+i] = true
			}
		}
	}
	return hidden
}

// isPublic reports whether squeezed[start:end] lies wholly inside a public value.
func (s *Secrets) isPublic(squeezed string, start, end int) bool {
	return slices.ContainsFunc(s.public, func(value string) bool {
		return len(value) >= end-start && strings.Contains(squeezed[max(0, end-len(value)):min(len(squeezed), start+len(value))], value)
	})
}

// endsInside reports whether squeezed ends part of the way through a secret.
func (s *Secrets) endsInside(squeezed string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, pattern := range s.patterns {
		for end := squeezed[max(0, len(squeezed)-len(pattern)+1):]; ; end = end[1:] {
			at := strings.Index(end, pattern[:holdFrom])
			if at < 0 {
				break
			}
			if end = end[at:]; strings.HasPrefix(pattern, end) {
				return true
			}
		}
	}
	return false
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

func squeeze(text string) string {
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		if !isSpace(text[i]) {
			out = append(out, text[i])
		}
	}
	return string(out)
}
