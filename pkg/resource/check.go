package resource

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/state"
)

// Check returns the current version of the environment that the request
// follows, or none. It writes nothing to the backend, and gives up within two minutes.
func Check(ctx context.Context, request Request, log io.Writer) ([]Version, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(defaultCheckTimeout, func() { cancel(errCheckTimedOut) })
	defer timeout.Stop()
	relay := buildlog.NewRelay(ctx, log)
	defer relay.Close()
	var s step
	defer s.cleanUp()

	if err := s.begin(ctx, config.Check, request, "", relay); err != nil {
		return nil, s.fail(s.explain(ctx, err))
	}
	timeout.Reset(checkTimeout(s.env))
	versions, err := s.check(ctx, request)

	// An engine that was told to stop may exit 0 with half an answer.
	if ctx.Err() != nil {
		s.around.EndProcesses()
		err = cmp.Or(err, ctx.Err())
	}
	switch {
	case err == nil:
		return versions, nil
	case errors.Is(context.Cause(ctx), errCheckTimedOut):
		return nil, s.fail(s.explainTimeout(err))
	default:
		return nil, s.fail(s.explain(ctx, err))
	}
}

func (s *step) check(ctx context.Context, request Request) ([]Version, error) {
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
