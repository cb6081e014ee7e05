package vars

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/secret"
)

// minSecretNumber is the length from which a number is worth masking.
const minSecretNumber = 6

// isSecret reports whether all of a variable's value is a secret: by its declaration, or else by its name.
func isSecret(name string, declared declarations) bool {
	if v := declared[name]; v != nil && (v.Sensitive || v.Ephemeral) {
		return true
	}
	return !optsOut(name, declared) && secret.Variable(name)
}

// optsOut reports whether a variable says `sensitive = false`, so that no name in it counts.
func optsOut(name string, declared declarations) bool {
	v := declared[name]
	return v != nil && v.NotSensitive && !v.Ephemeral
}

// PlannedSecrets lists the secrets among the values that a plan holds for the module's variables.
func PlannedSecrets(m *module.Module, values map[string]json.RawMessage) []string {
	declared, _ := m.Variables()
	return secrets(declared, []*source{jsonVars(fromData, "the plan", values)})
}

type secretSet map[string]bool

// secrets lists the values to mask, sorted.
func secrets(declared declarations, sources []*source) []string {
	found := secretSet{}
	for name, v := range declared {
		for _, fallback := range v.Defaults {
			found.variable(entry{key: name, value: hclValue(fallback.Expr, fallback.Source)}, declared)
		}
	}
	for _, from := range sources {
		for _, e := range from.entries {
			found.variable(e, declared)
		}
		found.unparsed(from.unparsed, declared)
	}
	delete(found, "")
	return slices.Sorted(maps.Keys(found))
}

func (s secretSet) add(secrets []string) {
	for _, text := range secrets {
		s[text] = true
	}
}

func (s secretSet) variable(e entry, declared declarations) {
	if !optsOut(e.key, declared) {
		s.entry(e, isSecret(e.key, declared))
	}
}

func (s secretSet) entry(e entry, hidden bool) {
	s.value(e.value, hidden)
	for _, earlier := range e.earlier {
		s.value(earlier.value, hidden)
	}
}

func (s secretSet) value(n *node, hidden bool) {
	if hidden {
		s.scalar(n)
	} else {
		s.add(secret.Naming(secret.Variable).In("", n.text))
	}
	for _, item := range n.items {
		s.value(item, hidden)
	}
	for _, e := range n.entries {
		s.entry(e, hidden || secret.Variable(e.key))
	}
}

func (s secretSet) scalar(n *node) {
	r := plainScalar{kind: n.kind, text: n.text}
	if n.kind == kindPlain {
		r = readPlain(n.text)
	}
	if r.kind == kindString || r.kind == kindComputed || r.kind == kindNumber && len(n.text) >= minSecretNumber {
		s.add(secret.All([]any{n.text, r.text}))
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
		hidden := inSecret
		if parts := assignmentLine().FindStringSubmatch(line); parts != nil {
			name := parts[1]
			if strings.HasPrefix(line, name) && declared[name] != nil {
				inSecret = false
			}
			inSecret = inSecret || isSecret(name, declared)
			hidden, line = inSecret, parts[2]
		}
		if hidden {
			s[strings.Trim(line, " \t\n\"',[]{}")] = true
		}
		for _, quoted := range quotedText().FindAllStringSubmatch(line, -1) {
			if hidden || secret.Setting(line) {
				s[quoted[1]] = true
			}
		}
	}
}
