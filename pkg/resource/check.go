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
	"terraform-resource/pkg/internal/store/backend"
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
// follows, or none. While an apply is running, it keeps to the version in the
// request. It writes nothing to the backend, and gives up within two minutes.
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

	// A version says where the state of its own environment is, and nothing about that of another.
	followed := mark{label: cmp.Or(s.config.EnvName, request.Version.EnvName)}
	if followed.label == request.Version.EnvName {
		followed = markOf(request.Version)
	}
	if followed.backend == "" && !s.config.Whole() {
		s.log.Printf("No version: `source` does not say where the state is, so there is none to follow until a put to this environment does.")
		return []Version{}, nil
	}
	located, workspace, err := s.follow(followed)
	if err != nil {
		return nil, s.fail(s.explain(ctx, err, diagnose.Situation{}))
	}
	if located.lacksToken() {
		return s.checkWithoutToken(request.Version), nil
	}
	access := located.tools.Access()
	access.KeepInit = true
	states := store.New(located.config.State, access)
	defer states.Close()
	versions, err := located.check(ctx, impatient{states, timeout / 4}, workspace, followed, request.Version)

	// An engine that was told to stop may exit 0 with half an answer.
	switch err := cmp.Or(err, ctx.Err()); {
	case errors.Is(context.Cause(ctx), errCheckTimedOut):
		engine.EndProcesses(s.tools.Disk.TempDir)
		return nil, s.fail(explainTimeout(err, timeout, states.Keys()))
	case err != nil:
		return nil, s.fail(s.explain(ctx, err, located.tools.Labels.Situation(workspace)))
	}
	return versions, nil
}

// maxReadings bounds the readings of a state that differs each time.
const maxReadings = 4

// check answers with a new version only if no apply is still writing it. An engine stores a
// state every twenty seconds of an apply, and nothing in that state says that more is to come.
func (s step) check(ctx context.Context, states store.Store, workspace string, followed mark, known Version) ([]Version, error) {
	var seenUnlocked Version
	for range maxReadings {
		name, current, err := states.Newest(ctx, workspace)
		if err != nil {
			return nil, err
		}
		if why := whyNoVersion(s.tools.Labels.Of(cmp.Or(name, workspace)), current, known); why != "" {
			s.log.Printf("No version: %s.", why)
			return []Version{}, nil
		}
		version := followed.on(versionOf(name, current))
		if version == known || version == seenUnlocked {
			return []Version{version}, nil
		}

		lock, err := states.RunningApply(ctx, name)
		switch {
		case errors.Is(err, backend.ErrNoLocks):
			return []Version{version}, nil
		case err != nil:
			s.log.Printf("The lock cannot be read, so an apply may still be writing this version: %v.", err)
			return []Version{version}, nil
		case lock != nil:
			s.log.Printf("No new version yet: the state of %q is locked by %s.", version.EnvName, lock.Holder())
			return keep(known, version.EnvName), nil
		}
		// An apply may have written once more and ended between the reading and the look, so the state is read again.
		seenUnlocked = version
	}
	s.log.Printf("No new version yet: the state of %q keeps changing.", seenUnlocked.EnvName)
	return keep(known, seenUnlocked.EnvName), nil
}

// impatient gives up on a lock in time for the check to answer without it.
type impatient struct {
	store.Store
	limit time.Duration
}

func (i impatient) RunningApply(ctx context.Context, name string) (*diagnose.Lock, error) {
	ctx, cancel := context.WithTimeout(ctx, i.limit)
	defer cancel()
	lock, err := i.Store.RunningApply(ctx, name)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("the request timed out")
	}
	return lock, err
}

// whyNoVersion is empty if the current state is one to report.
func whyNoVersion(name string, current *state.Snapshot, known Version) string {
	switch {
	case name == "":
		return "there is no environment to follow until `source.env_name` or a put names one"
	case current == nil:
		return fmt.Sprintf("%q has no state", name)
	case current.Blank:
		return fmt.Sprintf("%q has never been applied", name)
	case ahead(known, current):
		return fmt.Sprintf("the state of %q is at %s, behind the known version at %s", name, describe(versionOf(name, current)), describe(known))
	}
	return ""
}

// keep repeats the known version if it is a state of this environment. Anything else that
// a check was given, such as a version typed by hand, must not become a version by being repeated.
func keep(known Version, name string) []Version {
	if known.EnvName != name || known.Serial == "" || known.Lineage == "" {
		return []Version{}
	}
	return []Version{known}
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
