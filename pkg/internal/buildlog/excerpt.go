package buildlog

import (
	"fmt"
	"strings"

	"terraform-resource/internal/lazy"
)

const (
	// excerptLimit is how much of a program's output is shown.
	excerptLimit = 1 << 20
	// cutMargin is dropped before a cut, since the masker cannot know a secret whose end is missing.
	// It is longer than any pattern, with room for the white space that matching ignores.
	cutMargin = 4 * maxPattern
)

// terminalCode matches escape sequences, and control characters other than tabs and line breaks.
var terminalCode = lazy.Regexp(`\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]`)

// Excerpt is a writer that keeps the start of a program's output, and counts the rest.
type Excerpt struct {
	kept  []byte
	total int64
}

func (e *Excerpt) Write(p []byte) (int, error) {
	room := excerptLimit - len(e.kept)
	e.kept = append(e.kept, p[:min(len(p), room)]...)
	e.total += int64(len(p))
	return len(p), nil
}

// Text returns the excerpt as plain text, without the secrets that log knows.
func (e *Excerpt) Text(log *Log) string {
	// A colour can change in the middle of a secret, so colours go before the masking. But
	// a secret can itself hold a control character, so the masking also comes first.
	text := log.Redact(string(e.kept))
	text = log.Redact(terminalCode().ReplaceAllString(strings.ToValidUTF8(text, ""), ""))
	if e.total > excerptLimit {
		text = strings.ToValidUTF8(text[:max(0, len(text)-cutMargin)], "")
		text += fmt.Sprintf("\n[The output is cut short here. It had %d bytes.]", e.total)
	}
	return strings.Trim(text, "\n")
}
