package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/engine"
	"terraform-resource/pkg/internal/state"
	"terraform-resource/pkg/internal/store"
)

const (
	// defaultCheckTimeout ends a check within two minutes, since stopping takes up to ten seconds more.
	defaultCheckTimeout = 100 * time.Second
	// checkTimeoutVariable overrides it.
	checkTimeoutVariable = "TF_RESOURCE_CHECK_TIMEOUT"
)

// errCheckTimedOut is the cause that tells a check's own timeout from an abort.
var errCheckTimedOut = errors.New("the check timed out")

// Check returns the current version of the environment that the request
// follows, or none. It writes nothing to the backend, and gives up within two minutes.
func Check(ctx context.Context, request Request, log io.Writer) ([]Version, error) {
	// The timer runs from the start, because even a warning can block on a log that nobody reads.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(defaultCheckTimeout, func() { cancel(errCheckTimedOut) })
	defer timer.Stop()
	s, err := begin(ctx, config.Check, request, "", log)
	defer s.close()
	if err != nil {
		return nil, s.fail(s.explain(ctx, err, diagnose.Situation{}))
	}
	timeout := defaultCheckTimeout
	if chosen, err := time.ParseDuration(s.tools.Env.Get(checkTimeoutVariable)); err == nil && chosen > 0 {
		timeout = chosen
	}
	timer.Reset(timeout)

	access := s.tools.Access()
	access.KeepInit = true
	states := store.New(s.config.State, access)
	defer states.Close()
	followed := cmp.Or(s.config.EnvName, request.Version.EnvName)
	name, current, err := states.Newest(ctx, followed)

	// An engine that was told to stop may exit 0 with half an answer.
	switch err := cmp.Or(err, ctx.Err()); {
	case errors.Is(context.Cause(ctx), errCheckTimedOut):
		engine.EndProcesses(s.tools.Disk.TempDir)
		return nil, s.fail(explainTimeout(err, timeout, states.Keys()))
	case err != nil:
		return nil, s.fail(s.explain(ctx, err, diagnose.Situation{EnvName: followed}))
	case current == nil || ahead(request.Version, current):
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

// explainTimeout says what to look at. err is how the work that was cut short ended, and keys say where the state is.
func explainTimeout(err error, timeout time.Duration, keys string) *diagnose.Problem {
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("%v after %s", errCheckTimedOut, buildlog.Duration(timeout)),
		Effect:  "The known versions are unchanged, and the next check tries again.",
		Advice: fmt.Sprintf("Check the address in %s, and that this worker can reach it, also through any proxy.\n", keys) +
			"If the check was waiting for a lock or downloading an engine, the log above says so.\n" +
			fmt.Sprintf("To allow more time, set %s in `source.env` to a duration such as `5m`.", checkTimeoutVariable),
		Err: context.DeadlineExceeded,
	}
	for _, failure := range diagnose.Failures(err) {
		problem.Details = append(problem.Details, fmt.Sprintf("%s did not finish `%s`", failure.Engine, failure.Command))
	}
	return problem
}
