package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/diagnose"
)

func (r *report) section(name string, raw json.RawMessage, known []key, where place) {
	if raw = bytes.TrimSpace(raw); !unset(raw) {
		r.record(name, r.object(name, raw), known, where)
	}
}

// unset reports whether a value counts as not written. A ((variable)) that is empty arrives as "".
func unset(raw json.RawMessage) bool {
	return len(raw) == 0 || string(raw) == "null" || string(raw) == `""`
}

func (k key) refusesAsEmpty(raw json.RawMessage) bool {
	return k.traits&neverBlank != 0 && string(raw) == `""` || k.traits&neverNull != 0 && string(raw) == "null"
}

func (r *report) record(path string, entries map[string]json.RawMessage, known []key, where place) {
	written := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		i := slices.IndexFunc(known, func(k key) bool { return strings.EqualFold(k.name, name) })
		switch {
		case i < 0:
			r.unknown(path+"."+name, name, known)
		case r.verb == Put && known[i].refusesAsEmpty(entries[name]):
			r.fault(path+"."+name, "is empty, which would lift its limit; remove the key or fill it in")
		case unset(entries[name]):
			r.missed[known[i].name] = path + "." + name
		case known[i].place&where == 0:
			r.warnings = append(r.warnings, fmt.Sprintf("%s.%s is ignored here; it belongs under %s", path, name, known[i].place))
		case written[known[i].name] != "":
			r.fault(path+"."+name, "is also set as %s; keep one", written[known[i].name])
		default:
			written[known[i].name] = name
		}
	}
	for _, k := range known {
		if name, ok := written[k.name]; ok {
			r.origin[k.name] = path + "." + name
			k.value.decode(r, path+"."+name, entries[name])
		} else if k.traits&required != 0 {
			r.fault(path+"."+k.name, "is missing")
		}
	}
}

// strictRecord refuses an unknown key, of which record would only warn.
func (r *report) strictRecord(path string, entries map[string]json.RawMessage, known []key) {
	names := namesOf(known)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		switch {
		case slices.Contains(names, strings.ToLower(name)):
			continue
		case settingName().MatchString(name):
			r.fault(path+"."+name, "is not one of %s", strings.Join(names, ", "))
		default:
			r.fault(path, malformedKey)
		}
		delete(entries, name)
	}
	r.record(path, entries, known, anywhere)
}

func namesOf(known []key) []string {
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = k.name
	}
	return names
}

func (r *report) unknown(path, name string, known []key) {
	names := namesOf(known)
	guess := cmp.Or(diagnose.Suggest(name, names), diagnose.Suggest(reversedWords(name), names), rearranged(name, names))
	if i := slices.Index(names, guess); i >= 0 && r.verb == Put && known[i].traits&limiting != 0 {
		r.fault(path, "is not a key%s That key limits what a put does, so this put will not run without it.", didYouMean(guess))
		return
	}
	r.missed[guess] = path
	r.warnings = append(r.warnings, path+" is not a key and is ignored"+didYouMean(guess))
}

// reversedWords turns plan_required into required_plan.
func reversedWords(name string) string {
	words := strings.Split(name, "_")
	slices.Reverse(words)
	return strings.Join(words, "_")
}

// rearranged returns the key that has the letters of name, or "". In one as short as oidc, two swapped letters are too many edits for Suggest.
func rearranged(name string, keys []string) string {
	letters := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	for _, key := range keys {
		if bytes.Equal(letters(key), letters(name)) {
			return key
		}
	}
	return ""
}

func didYouMean(guess string) string {
	if guess == "" {
		return ""
	}
	return "; did you mean `" + guess + "`?"
}
