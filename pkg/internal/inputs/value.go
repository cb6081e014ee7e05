package inputs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Past these bounds a value becomes less exact, which keeps evaluation quick.
const (
	mostTexts   = 512
	mostEntries = 4096
	longestPath = 4096
)

// value stands for everything that an expression might evaluate to, as far as
// that matters for file paths. A cty.Value cannot serve: it can be neither one
// of two strings, nor a string of which only the end is known.
// The zero value is null. Values are immutable.
type value struct {
	// texts are the strings that it might be, as patterns. One with a hole might
	// also be any collection.
	texts   []string
	entries []*entry
	// open says that it has attributes besides entries, as a resource does.
	open bool
	// own are the reads that the value as a whole derives from, and all adds
	// those of its entries. Both index tracer.reads.
	own, all []int
}

// entry is a member of a map or object, or an item of a list or set.
type entry struct {
	key, value *value
	item       bool
}

// text returns a known string, unless it can be no path or would pass for a pattern.
func text(s string) *value {
	if len(s) > longestPath || strings.ContainsFunc(s, func(c rune) bool { return c < ' ' }) {
		return unknown()
	}
	return &value{texts: []string{s}}
}

// unknown returns a value of which only its sources are known.
func unknown(sources ...*value) *value { return (&value{texts: []string{hole}}).derived(sources...) }

func collection(entries []*entry) *value {
	v := &value{entries: entries}
	for _, e := range entries {
		v.all = append(append(v.all, e.key.all...), e.value.all...)
	}
	v.all = distinct(v.all)
	if len(entries) > mostEntries {
		return unknown(v)
	}
	return v
}

func list(items []*value) *value {
	entries := make([]*entry, len(items))
	for i, item := range items {
		entries[i] = &entry{key: text(strconv.Itoa(i)), value: item, item: true}
	}
	return collection(entries)
}

// listOf returns a list of any length.
func listOf(item *value) *value {
	return collection([]*entry{{key: unknown(), value: item, item: true}})
}

func fromCty(v cty.Value) *value {
	switch {
	case !v.IsKnown():
		return unknown()
	case v.IsNull():
		return &value{}
	case v.Type().IsPrimitiveType():
		spelt, _ := convert.Convert(v, cty.String) // every primitive type converts
		return text(spelt.AsString())
	}
	var entries []*entry
	keyed := v.Type().IsObjectType() || v.Type().IsMapType()
	for key, element := range v.Elements() {
		entries = append(entries, &entry{key: fromCty(key), value: fromCty(element), item: !keyed})
	}
	return collection(entries)
}

// derived returns v with the reads of sources added.
func (v *value) derived(sources ...*value) *value {
	var reads []int
	for _, source := range sources {
		reads = append(reads, source.all...)
	}
	return v.reading(reads...)
}

func (v *value) reading(reads ...int) *value {
	if len(reads) == 0 {
		return v
	}
	result := *v
	result.own, result.all = distinct(slices.Concat(v.own, reads)), distinct(slices.Concat(v.all, reads))
	return &result
}

// mapTexts returns the strings that change makes of those of v.
func (v *value) mapTexts(change func(string) string) *value {
	var texts []string
	for _, t := range v.texts {
		texts = append(texts, change(t))
	}
	return (&value{texts: distinct(texts)}).derived(v)
}

// hasHole reports whether some part of v could not be resolved.
func (v *value) hasHole() bool {
	return slices.ContainsFunc(v.texts, func(t string) bool { return strings.Contains(t, hole) })
}

// union returns a value that might be any of values.
func union(values ...*value) *value {
	if len(values) == 1 {
		return values[0]
	}
	result := &value{}
	seen := map[*entry]bool{}
	for _, v := range values {
		result.texts = append(result.texts, v.texts...)
		result.own = append(result.own, v.own...)
		result.all = append(result.all, v.all...)
		result.open = result.open || v.open
		for _, e := range v.entries {
			if !seen[e] {
				seen[e] = true
				result.entries = append(result.entries, e)
			}
		}
	}
	result.texts, result.own, result.all = distinct(result.texts), distinct(result.own), distinct(result.all)
	if len(result.texts) > mostTexts {
		result.texts = []string{generalize(result.texts)}
	}
	if len(result.entries) > mostEntries {
		return unknown(result)
	}
	return result
}

// member returns v[key].
func (v *value) member(key *value) *value {
	anyKey := slices.ContainsFunc(key.texts, isPattern)
	var found []*value
	for _, e := range v.entries {
		if anyKey || slices.ContainsFunc(e.key.texts, func(k string) bool { return isPattern(k) || slices.Contains(key.texts, k) }) {
			found = append(found, e.value.derived(e.key))
		}
	}
	if v.hasHole() || v.open && (anyKey || len(found) == 0) {
		found = append(found, unknown())
	}
	return union(found...).reading(v.own...).derived(key)
}

func (v *value) elements() *value { return v.member(unknown()) }

// keys returns what each.key or the first name of a for expression might be.
// Lists and sets are not told apart, and the key of a set is its item.
func (v *value) keys() *value {
	var found []*value
	for _, e := range v.entries {
		if !e.item || !e.key.hasHole() || len(e.value.texts) == 0 {
			found = append(found, e.key)
		}
		if e.item {
			found = append(found, &value{texts: e.value.texts, own: e.value.own, all: e.value.own})
		}
	}
	if v.hasHole() || v.open {
		found = append(found, unknown())
	}
	return union(found...).reading(v.own...)
}

// each returns what `each` stands for in a block with for_each.
func each(over *value) *value {
	return collection([]*entry{{key: text("key"), value: over.keys()}, {key: text("value"), value: over.elements()}})
}

// concat returns the strings made of one text of each part.
func concat(parts ...*value) *value {
	texts := []string{""}
	for _, part := range parts {
		tails := part.texts
		if len(texts)*len(tails) > mostTexts {
			tails = []string{generalize(tails)}
		}
		var next []string
		for _, head := range texts {
			for _, tail := range tails {
				if len(head)+len(tail) > longestPath {
					tail = hole
				}
				next = append(next, head+tail)
			}
		}
		texts = distinct(next)
	}
	return (&value{texts: texts}).derived(parts...)
}

// generalize returns one pattern that covers all of texts.
func generalize(texts []string) string {
	prefix := literalStart(texts[0])
	for _, t := range texts {
		for !strings.HasPrefix(t, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return strings.ToValidUTF8(prefix, "") + hole
}

// distinct sorts items in place and drops repetitions.
func distinct[T int | string](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}
