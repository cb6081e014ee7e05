package resource

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/state"
)

// The entries of metadata that are not outputs.
const (
	engineVersionField = "terraform_version"
	changesField       = "resource_changes"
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

// metadata lists a state's outputs, sorted. Concourse shows it unredacted. Only
// the secrets under source are masked in it, since get knows no others and must say the same.
func (s step) metadata(snapshot *state.Snapshot, engineVersion, changes string) []Field {
	fields := []Field{}
	if snapshot != nil {
		var secrets buildlog.Secrets
		secrets.Add(s.config.SourceSecrets()...)
		for name, output := range snapshot.Outputs {
			value := "<sensitive>"
			if !output.Sensitive {
				value = secrets.Redact(state.Text(output.Value))
			}
			fields = append(fields, Field{Name: name, Value: value})
		}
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
