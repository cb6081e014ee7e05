package resource

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/state"
)

// Check returns the current version of the environment that the request
// follows, or none. It writes nothing to the backend.
func Check(ctx context.Context, request Request, log io.Writer) ([]Version, error) {
	var s step
	defer s.cleanUp()
	versions, err := s.check(ctx, request, log)
	if err != nil {
		return nil, s.fail(s.explain(ctx, err))
	}
	return versions, nil
}

func (s *step) check(ctx context.Context, request Request, log io.Writer) ([]Version, error) {
	if err := s.begin(config.Check, request, "", log); err != nil {
		return nil, err
	}
	s.name = cmp.Or(s.EnvName, request.Version.EnvName)
	if s.name == "" && s.Storage == nil {
		return []Version{}, nil
	}
	var states reader = s.open()
	if err := states.Accepts(s.name); err != nil {
		return nil, err
	}
	name, current, err := states.Newest(ctx, s.name)
	if err != nil {
		return nil, err
	}
	if current == nil || ahead(request.Version, current) {
		return []Version{}, nil
	}
	return []Version{versionOf(name, current)}, nil
}

// ahead reports whether Concourse already knows a later state than the current one.
func ahead(known Version, current *state.Snapshot) bool {
	if !current.Modified.IsZero() {
		at, err := time.Parse(time.RFC3339, known.LastModified)
		return err == nil && at.After(current.Modified)
	}
	serial, err := strconv.ParseUint(known.Serial, 10, 64)
	return err == nil && known.Lineage == current.Lineage && serial > current.Serial
}
