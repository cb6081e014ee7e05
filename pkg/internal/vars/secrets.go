package vars

import (
	"maps"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
)

// minSecretNumber is the length from which a number is worth masking.
const minSecretNumber = 6

var (
	secretName = lazy.Regexp(`(?i)passw(or)?d|passphrase|secret|token|private[-_]?key|api[-_]?key`)
	// aboutSecret matches names such as secret_name, whose values belong in a log.
	aboutSecret = lazy.Regexp(`(?i)[-_](names?|arns?|path|file|length|ttl|type|version|algorithm)$`)
)

func looksSecret(name string) bool {
	return secretName().MatchString(name) && !aboutSecret().MatchString(name)
}

func isSecret(name string, declared declarations) bool {
	v := declared[name]
	return v != nil && (v.Sensitive || v.Ephemeral) || looksSecret(name)
}

type secretSet map[string]bool

// secrets lists the values to mask, sorted.
func secrets(declared declarations, sources []*source) []string {
	found := secretSet{}
	for name, v := range declared {
		for _, fallback := range v.Defaults {
			found.value(hclValue(fallback.Expr, fallback.Source), isSecret(name, declared))
		}
	}
	for _, from := range sources {
		for _, e := range from.entries {
			found.entry(e, isSecret(e.key, declared))
		}
		found.unparsed(from.unparsed, declared)
	}
	delete(found, "")
	return slices.Sorted(maps.Keys(found))
}

func (s secretSet) entry(e entry, secret bool) {
	s.value(e.value, secret)
	for _, earlier := range e.earlier {
		s.value(earlier.value, secret)
	}
}

func (s secretSet) value(n *node, secret bool) {
	if secret {
		s.scalar(n)
	}
	for _, item := range n.items {
		s.value(item, secret)
	}
	for _, e := range n.entries {
		s.entry(e, secret || looksSecret(e.key))
	}
}

func (s secretSet) scalar(n *node) {
	r := plainScalar{kind: n.kind, text: n.text}
	if n.kind == kindPlain {
		r = readPlain(n.text)
	}
	if r.kind == kindString || r.kind == kindComputed || r.kind == kindNumber && len(n.text) >= minSecretNumber {
		s[n.text], s[r.text] = true, true
	}
}

var (
	assignmentLine = lazy.Regexp(`^\s*"?([\pL_][\pL\pN_-]*)"?\s*[=:](.*)`)
	quotedText     = lazy.Regexp(`"((?:[^"\\]|\\.)*)"`)
)

// unparsed finds secrets line by line in a file with a syntax error, since the
// engine is about to quote from it. A variable runs until the next one starts.
func (s secretSet) unparsed(text string, declared declarations) {
	inSecret := false
	for line := range strings.Lines(text) {
		secret := inSecret
		if parts := assignmentLine().FindStringSubmatch(line); parts != nil {
			name := parts[1]
			if strings.HasPrefix(line, name) && declared[name] != nil {
				inSecret = false
			}
			inSecret = inSecret || isSecret(name, declared)
			secret, line = inSecret, parts[2]
		}
		if secret {
			s[strings.Trim(line, " \t\n\"',[]{}")] = true
		}
		for _, quoted := range quotedText().FindAllStringSubmatch(line, -1) {
			if secret || secretName().MatchString(line) {
				s[quoted[1]] = true
			}
		}
	}
}
