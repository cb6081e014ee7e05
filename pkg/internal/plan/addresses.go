package plan

import (
	"regexp"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// addressSet is a compiled list of entries such as those of `protect`.
type addressSet []*regexp.Regexp

func newAddressSet(entries []string) addressSet {
	set := make(addressSet, len(entries))
	for i, entry := range entries {
		set[i] = coverage(entry)
	}
	return set
}

// index returns the first entry that covers an object, or -1. An object that the plan moves is covered under its old address too.
func (set addressSet) index(address string, movedFrom map[string]string) int {
	address = withoutDeposed(address)
	previous := movedFrom[address]
	return slices.IndexFunc(set, func(entry *regexp.Regexp) bool {
		return entry.MatchString(address) || previous != "" && entry.MatchString(previous)
	})
}

var deposedSuffix = lazy.Regexp(regexp.QuoteMeta(deposedMark) + `\w+\)$`)

func withoutDeposed(address string) string { return deposedSuffix().ReplaceAllString(address, "") }

// coverage compiles an entry of protect. A step without an instance key matches
// any key, so module.db.aws_db_instance.main covers that resource in module.db[0].
func coverage(address string) *regexp.Regexp {
	const anyKey = `(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?`
	var pattern strings.Builder
	// A dot separates steps only outside an instance key, and a key in quotes may hold brackets and escaped quotes.
	inKey, inString, escaped := false, false, false
	for _, c := range strings.TrimSpace(address) {
		switch {
		case c == '*':
			pattern.WriteString(".*")
			continue
		case escaped:
			escaped = false
		case inString:
			escaped, inString = c == '\\', c != '"'
		case c == '"':
			inString = true
		case c == '[' || c == ']':
			inKey = c == '['
		case c == '.' && !inKey:
			pattern.WriteString(anyKey)
		}
		pattern.WriteString(regexp.QuoteMeta(string(c)))
	}
	return regexp.MustCompile(`(?s)^` + pattern.String() + `(?:$|[.\[])`)
}
