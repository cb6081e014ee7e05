// Package shell quotes text for a POSIX shell.
package shell

import (
	"strings"

	"terraform-resource/internal/lazy"
)

// Escape spells text for a place between single quotes.
func Escape(text string) string { return strings.ReplaceAll(text, "'", `'\''`) }

// Quote makes one word of any text.
func Quote(text string) string { return "'" + Escape(text) + "'" }

var plainWord = lazy.Regexp(`^[\w/:.@+-]+$`)

// QuoteIfNeeded is Quote for a command that people read.
func QuoteIfNeeded(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	return Quote(text)
}
