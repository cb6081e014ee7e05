package buildlog

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"terraform-resource/internal/lazy"
)

const (
	// minLine is the shortest line of a multi-line secret that is masked by itself.
	minLine = 12
	// maxPattern bounds the work at each byte of the log, and how much of it a stream holds back.
	maxPattern = 1 << 10
)

// ordinary matches values that would garble a log if masked, and that protect
// nothing: short words and numbers, and the words that logs are made of.
var ordinary = lazy.Regexp(`^(.{0,5}|[a-z]{0,7}|[0-9.]{0,7}|127\.0\.0\.1|0\.0\.0\.0/0|-----[A-Z0-9]+-----|` +
	`[a-z]{2}(-gov)?-(north|south|east|west|central){1,2}-?[0-9][a-z]?|` +
	`(?i:terraform|opentofu|resource|provider|postgres|password|username|database|localhost|production|development|disabled|required))$`)

var hclTemplate = strings.NewReplacer("${", "$${", "%{", "%%{")

// patterns returns the squeezed texts that give a secret away.
func patterns(value string) []string {
	if ordinary().MatchString(squeeze(value)) {
		return nil
	}
	var all []string
	// Of equal spellings the first is kept, which is the value itself and not a copy.
	sorted := slices.SortedStableFunc(slices.Values(spellings(strings.TrimSpace(value))), strings.Compare)
	for _, spelling := range slices.Compact(sorted) {
		if pattern := squeeze(spelling); !ordinary().MatchString(pattern) {
			all = append(all, pieces(pattern)...)
		}
	}
	return all
}

// pieces cuts a long pattern up. The pieces overlap, so that a stream which
// has seen the whole of one has seen enough of the next to wait for its rest.
func pieces(pattern string) []string {
	var all []string
	for start := 0; start+maxPattern < len(pattern); start += maxPattern - holdFrom {
		all = append(all, pattern[start:start+maxPattern])
	}
	return append(all, pattern[max(0, len(pattern)-maxPattern):])
}

func spellings(value string) []string {
	all := []string{value, url.QueryEscape(value), url.PathEscape(value), hclTemplate.Replace(value)}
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

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

var withoutSpace = strings.NewReplacer(" ", "", "\n", "", "\t", "", "\r", "")

func squeeze(text string) string { return withoutSpace.Replace(text) }
