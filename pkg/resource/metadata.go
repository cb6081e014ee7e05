package resource

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"terraform-resource/pkg/internal/state"
)

// The entries of metadata that are not outputs.
const (
	engineVersionField = "terraform_version"
	changesField       = "resource_changes"
	leftOutField       = "outputs_left_out"
)

// Concourse stores all metadata with each version, and shows it. The total counts the outputs' names and values.
const (
	maxMetadataValue = 64 << 10
	maxMetadataTotal = 1 << 20
)

func versionOf(name string, s *state.Snapshot) Version {
	switch {
	case s == nil:
		return Version{EnvName: name}
	case !s.Modified.IsZero():
		return Version{EnvName: name, LastModified: s.Modified.UTC().Format(time.RFC3339)}
	}
	return Version{EnvName: name, Serial: strconv.FormatUint(s.Serial, 10), Lineage: s.Lineage}
}

// metadata lists a state's outputs, sorted. Concourse does not redact it, so it is masked as the log is.
func (s step) metadata(snapshot *state.Snapshot, engineVersion, changes string) []Field {
	fields := []Field{}
	if snapshot != nil {
		snapshot.TellSecrets(s.log.Secret)
		for _, name := range slices.Sorted(maps.Keys(snapshot.Outputs)) {
			fields = append(fields, Field{Name: name, Value: s.metadataValue(name, snapshot.Outputs[name])})
		}
		fields = withinTotal(fields)
		engineVersion = cmp.Or(engineVersion, snapshot.EngineVersion)
	}
	for _, extra := range []Field{{Name: engineVersionField, Value: engineVersion}, {Name: changesField, Value: changes}} {
		if extra.Value != "" {
			fields = append(fields, extra)
		}
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return cmp.Compare(a.Name, b.Name) })
	return fields
}

func (s step) metadataValue(name string, output state.Output) string {
	if output.Sensitive {
		return "<sensitive>"
	}
	if output.Size > maxMetadataValue {
		return tooLarge(name)
	}
	value := s.log.Redact(output.Text())
	if len(value) > maxMetadataValue { // a mask can be longer than its secret
		return tooLarge(name)
	}
	return value
}

// tooLarge stands for a whole value. Concourse offers metadata as variables, where a part could pass for the whole.
func tooLarge(name string) string { return fmt.Sprintf("<too large: see outputs/%s>", name) }

// withinTotal takes the outputs in the order of their names. It replaces the longest values by
// notes until all fit. If that is not enough, it keeps the first outputs, and counts the others.
func withinTotal(outputs []Field) []Field {
	size := func(f Field) int { return len(f.Name) + len(f.Value) }
	total := 0
	for _, f := range outputs {
		total += size(f)
	}
	longestFirst := slices.SortedStableFunc(slices.Values(outputs), func(a, b Field) int { return cmp.Compare(len(b.Value), len(a.Value)) })
	notes := map[string]string{}
	for _, f := range longestFirst {
		note := tooLarge(f.Name)
		if total > maxMetadataTotal && len(note) < len(f.Value) {
			notes[f.Name] = note
			total -= len(f.Value) - len(note)
		}
	}

	kept := []Field{}
	room := maxMetadataTotal
	for _, f := range outputs {
		f.Value = cmp.Or(notes[f.Name], f.Value)
		room -= size(f)
		if room < 0 {
			return append(kept, Field{Name: leftOutField, Value: strconv.Itoa(len(outputs) - len(kept))})
		}
		kept = append(kept, f)
	}
	return kept
}
