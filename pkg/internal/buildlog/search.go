package buildlog

import (
	"slices"
	"strings"
)

// search passes once over a squeezed text, which may arrive in parts, and finds the bytes to hide.
type search struct {
	secrets *Secrets
	// hidden has the verdict on each byte, in order. A stream takes off those that it has written.
	hidden []bool

	// rest is the text from the first byte at which no secret has been looked for yet.
	rest string
	// These count bytes at the start of rest: those inside a secret that began
	// earlier, those inside such a public value, and those that have their verdict already.
	inSecret, inPublic, judged int
}

// feed gives verdicts as far as the first byte that may start a pattern whose end is still to come.
func (s *search) feed(squeezed string) {
	s.secrets.lock()
	defer s.secrets.mu.Unlock()
	s.rest += squeezed
	for len(s.rest) >= holdFrom && !s.secrets.mayGoOn(s.rest) {
		s.step()
	}
}

// endLine gives verdicts on the last few bytes too, unless they follow a byte that must wait. Nearly every
// line ends in the first byte or two of some secret. If one does start there, the rest of it is still found.
func (s *search) endLine() {
	if len(s.rest) >= holdFrom {
		return
	}
	for ; s.judged < len(s.rest); s.judged++ {
		s.hidden = append(s.hidden, s.judged < s.inSecret)
	}
}

// finish gives the remaining verdicts, as no more text will come.
func (s *search) finish() {
	s.secrets.lock()
	defer s.secrets.mu.Unlock()
	for s.rest != "" {
		s.step()
	}
}

func (s *search) step() {
	secret, public := s.secrets.longestAt(s.rest)
	s.inPublic = max(s.inPublic, public)
	if secret > s.inPublic {
		s.inSecret = max(s.inSecret, secret)
	}
	if s.judged == 0 {
		s.hidden = append(s.hidden, s.inSecret > 0)
	}
	s.rest = s.rest[1:]
	s.inSecret, s.inPublic, s.judged = max(0, s.inSecret-1), max(0, s.inPublic-1), max(0, s.judged-1)
}

// masked puts one Mask for each run of hidden bytes in a line. hidden has a verdict for each byte that is not white space.
func masked(text string, hidden []bool) string {
	if !slices.Contains(hidden, true) {
		return text
	}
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
