package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/state"
)

// value is a key's type, bound to the field that receives it. Faults name the
// kind of what was found and never the value, which may be a secret.
type value struct {
	// name is the type as the reference shows it.
	name   string
	schema func() schema
	// members are the keys of a record, for the reference.
	members func() []key
	decode  func(r *report, path string, raw json.RawMessage)
}

// scalar reads a string, number or boolean as the text that was written.
func scalar(raw json.RawMessage) (string, bool) {
	var text string
	switch raw[0] {
	case '{', '[':
		return "", false
	case '"', 'n':
		return text, json.Unmarshal(raw, &text) == nil
	}
	return string(raw), true
}

func kindOf(raw json.RawMessage) string {
	if kind, ok := map[byte]string{'{': "a map", '[': "a list", '"': "text", 't': "a boolean", 'f': "a boolean"}[raw[0]]; ok {
		return kind
	}
	return "a number"
}

// parsed is a value that is written as one scalar. parse reports whether it understood the text.
func parsed(name, expected string, s func() schema, parse func(string) bool) value {
	return value{name: name, schema: s, decode: func(r *report, path string, raw json.RawMessage) {
		if text, ok := scalar(raw); !ok {
			r.wrongType(path, expected, raw)
		} else if !parse(text) {
			r.fault(path, "must be %s", expected)
		}
	}}
}

func text(field *string) value {
	return parsed("string", "text", scalarSchema, func(text string) bool { *field = text; return true })
}

func parseFlag(text string) (on, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

func flag(field *bool) value {
	return parsed("boolean", "true or false", flagSchema, func(text string) (ok bool) { *field, ok = parseFlag(text); return ok })
}

func optionalFlag(field **bool) value {
	return parsed("boolean", "true or false", flagSchema, func(text string) bool {
		on, ok := parseFlag(text)
		*field = &on
		return ok
	})
}

func count(field **int) value {
	return parsed("number", "a whole number, 0 or more", countSchema, func(text string) bool {
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(text), ".0"))
		*field = &n
		return err == nil && n >= 0
	})
}

func duration(field **time.Duration) value {
	return parsed("duration", "a duration such as 90s or 10m", durationSchema, func(text string) bool {
		text = strings.ReplaceAll(text, " ", "")
		d, err := time.ParseDuration(text)
		if err != nil && strings.Trim(text, "0123456789.") == "" {
			d, err = time.ParseDuration(text + "s")
		}
		*field = &d
		return err == nil && d >= 0
	})
}

// choice accepts one of options, each a name followed by its aliases: "apply|create".
func choice[T ~string](field *T, options ...string) value {
	var names []string
	meaning := map[string]string{}
	for _, option := range options {
		spellings := strings.Split(option, "|")
		for _, spelling := range spellings {
			meaning[spelling] = spellings[0]
		}
		names = append(names, spellings...)
	}
	return value{
		name:   "`" + strings.Join(names, "`, `") + "`",
		schema: func() schema { return enumSchema(names) },
		decode: func(r *report, path string, raw json.RawMessage) {
			text, _ := scalar(raw)
			if name, ok := meaning[strings.ToLower(strings.TrimSpace(text))]; ok {
				*field = T(name)
				return
			}
			r.fault(path, "must be one of %s%s", strings.Join(names, ", "), didYouMean(diagnose.Suggest(text, names)))
		},
	}
}

// items reads a list, or one item that stands for a list of one.
func items(raw json.RawMessage) []json.RawMessage {
	var list []json.RawMessage
	if json.Unmarshal(raw, &list) != nil {
		return []json.RawMessage{raw}
	}
	return list
}

func textList(field *[]string) value {
	return value{name: "list of strings", schema: func() schema { return listSchema(scalarSchema()) }, decode: func(r *report, path string, raw json.RawMessage) {
		*field = nil
		if raw[0] == '{' {
			r.wrongType(path, "a list", raw)
			return
		}
		for i, item := range items(raw) {
			if text, ok := scalar(item); !ok {
				r.wrongType(fmt.Sprintf("%s[%d]", path, i), "text", item)
			} else if strings.TrimSpace(text) == "" {
				// Dropping it could turn `targets: [""]` into a put of everything.
				r.fault(fmt.Sprintf("%s[%d]", path, i), "is empty; remove it or fill it in")
			} else {
				*field = append(*field, text)
			}
		}
	}}
}

// lines is text that may also be written as a list of lines.
func lines(field *string) value {
	var list []string
	v := textList(&list)
	decode := v.decode
	v.name = "string"
	v.decode = func(r *report, path string, raw json.RawMessage) {
		decode(r, path, raw)
		*field = strings.Join(list, "\n")
	}
	return v
}

func (r *report) object(path string, raw json.RawMessage) map[string]json.RawMessage {
	var entries map[string]json.RawMessage
	if json.Unmarshal(raw, &entries) != nil {
		r.wrongType(path, "a map", raw)
	}
	return entries
}

func rawMap(field *map[string]json.RawMessage) value {
	return value{name: "map", schema: func() schema { return mapSchema(nil) }, decode: func(r *report, path string, raw json.RawMessage) {
		*field = r.object(path, raw)
		for _, name := range slices.Sorted(maps.Keys(*field)) {
			if nesting((*field)[name]) > maxNesting {
				r.fault(path+"."+name, "is nested more than %d levels deep", maxNesting)
			}
		}
	}}
}

// textMap merges into what an earlier section set.
func textMap(field *map[string]string) value {
	return value{name: "map of strings", schema: func() schema { return mapSchema(scalarSchema()) }, decode: func(r *report, path string, raw json.RawMessage) {
		entries := r.object(path, raw)
		if *field == nil {
			*field = map[string]string{}
		}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if text, ok := scalar(entries[name]); ok {
				(*field)[name] = text
			} else {
				r.fault(path+"."+name, "must be text, not %s; write JSON inside quotes", kindOf(entries[name]))
			}
		}
	}}
}

func migrations(field *[]state.Migration) value {
	v := textMap(new(map[string]string))
	v.decode = func(r *report, path string, raw json.RawMessage) {
		var entries map[string]string
		textMap(&entries).decode(r, path, raw)
		*field = nil
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			from, fromErr := state.ParseProvider(name)
			to, toErr := state.ParseProvider(entries[name])
			switch {
			case fromErr != nil:
				r.fault(path+"."+name, "is neither a provider address nor a legacy name")
			case toErr != nil || to.Legacy():
				r.fault(path+"."+name, "must be an address with a namespace, such as hashicorp/aws")
			case strings.HasPrefix(entries[name], "NAMESPACE/"):
				r.fault(path+"."+name, "still says NAMESPACE; write the namespace that publishes the provider")
			default:
				*field = append(*field, state.Migration{From: from, To: to})
			}
		}
	}
	return v
}

func bucket(field **Bucket) value {
	members := func() []key { return bucketKeys(&Bucket{}) }
	return value{name: "map", members: members, schema: func() schema { return recordSchema(members(), anywhere) }, decode: func(r *report, path string, raw json.RawMessage) {
		entries := r.object(path, raw)
		maps.DeleteFunc(entries, func(_ string, raw json.RawMessage) bool { return unset(raw) })
		if len(entries) > 0 {
			*field = &Bucket{}
			r.record(path, entries, bucketKeys(*field), anywhere)
		}
	}}
}

func records[T any](field *[]T, keysOf func(*T) []key) value {
	members := func() []key { return keysOf(new(T)) }
	return value{name: "list of maps", members: members, schema: func() schema { return listSchema(recordSchema(members(), anywhere)) }, decode: func(r *report, path string, raw json.RawMessage) {
		*field = nil
		for i, item := range items(raw) {
			var record T
			at := fmt.Sprintf("%s[%d]", path, i)
			if entries := r.object(at, item); entries != nil {
				r.record(at, entries, keysOf(&record), anywhere)
				*field = append(*field, record)
			}
		}
	}}
}
