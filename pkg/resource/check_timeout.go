package resource

import (
	"errors"
	"fmt"
	"time"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
)

const (
	// defaultCheckTimeout ends a check within two minutes, since stopping takes up to ten seconds more.
	defaultCheckTimeout = 100 * time.Second
	// checkTimeoutVariable overrides it.
	checkTimeoutVariable = "TF_RESOURCE_CHECK_TIMEOUT"
)

// errCheckTimedOut is the cause that tells a check's own timeout from an abort.
var errCheckTimedOut = errors.New("the check timed out")

func checkTimeout(env map[string]string) time.Duration {
	if timeout, err := time.ParseDuration(env[checkTimeoutVariable]); err == nil && timeout > 0 {
		return timeout
	}
	return defaultCheckTimeout
}

// explainTimeout says what to look at. err is how the work that was cut short ended.
func (s *step) explainTimeout(err error) *diagnose.Problem {
	problem := &diagnose.Problem{
		Summary: fmt.Sprintf("%v after %s", errCheckTimedOut, buildlog.Duration(checkTimeout(s.env))),
		Effect:  "The known versions are unchanged, and the next check tries again.",
	}
	for _, failure := range diagnose.Failures(err) {
		problem.Details = append(problem.Details, fmt.Sprintf("%s did not finish `%s`", failure.Engine, failure.Command))
	}

	keys := "`backend_config`"
	switch {
	case s.Storage != nil:
		keys = "`storage`"
	case s.MigratedFromStorage != nil:
		keys = "`backend_config` and `migrated_from_storage`"
	}
	problem.Advice = fmt.Sprintf("Check the address in %s, and that this worker can reach it, also through any proxy in `env`.\n", keys) +
		"If the check was waiting for a lock or downloading an engine, the log above says so.\n" +
		fmt.Sprintf("To allow more time, set %s in `source.env` to a duration such as `5m`.", checkTimeoutVariable)
	return problem
}
