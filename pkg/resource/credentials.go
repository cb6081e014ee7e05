package resource

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/credentials"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/store/backend"
)

// withCredentials returns env with what env_files and oidc add to it. Their files go into dir.
func (s step) withCredentials(env environ.Environ, dir string) (environ.Environ, error) {
	if names := credentials.ShortLivedIn(s.config.Source()); len(names) > 0 {
		s.log.Warnf("`source` holds a short-lived token in %s. Concourse forgets all versions whenever `source` changes, "+
			"so jobs that wait on `passed` may never run. Move it to `params` and `get_params`.", strings.Join(names, ", "))
	}
	if err := s.admitToken(); err != nil {
		return env, err
	}
	env, err := credentials.WithFiles(env, s.config.EnvFiles, dir)
	if err != nil {
		return env, err
	}
	return credentials.WithOIDC(env, s.config.OIDC, dir)
}

// admitToken logs how long the OIDC token lasts, and refuses one that has expired.
func (s step) admitToken() error {
	expiry := credentials.ClaimsOf(s.config.OIDC.Token).Expiry
	switch {
	case s.config.OIDC.Token == "":
	case expiry.IsZero():
		s.log.Warnf("`oidc.token` is not a JWT that says when it expires. It is passed on as it is.")
	case hasPassed(expiry):
		return &diagnose.Problem{
			Summary: "`oidc.token` " + expired(expiry),
			Advice: "Take it from an `idtoken` var source in this step's own `params` or `get_params`, which signs a new one as the step starts.\n" +
				"If it is new, check the worker's clock.",
		}
	default:
		s.log.Printf("The OIDC token lasts another %s, until %s.", buildlog.Duration(time.Until(expiry)), expiry.Format(time.RFC3339))
	}
	return nil
}

func hasPassed(expiry time.Time) bool { return !expiry.IsZero() && time.Now().After(expiry) }

func expired(expiry time.Time) string {
	return fmt.Sprintf("expired %s ago, at %s", buildlog.Duration(time.Since(expiry)), expiry.Format(time.RFC3339))
}

// lacksToken reports whether only an OIDC token could read the state, and the step has none.
func (s step) lacksToken() bool {
	return s.config.OIDC.Token == "" && s.backendCredentials().NeedsToken(s.config.OIDC.Roles)
}

// plansLackToken is lacksToken for `plan_backend_type`.
func (s step) plansLackToken() bool {
	return s.config.OIDC.Token == "" && credentials.BackendOf(s.config.PlanBackend(), s.tools.Env).NeedsToken(s.config.OIDC.Roles)
}

// checkWithoutToken repeats the known version if it has the form that a put gives it. Anything
// else, such as a version typed by hand, must not become a version by being repeated.
func (s step) checkWithoutToken(known Version) []Version {
	s.log.Printf("No new version: the state is read through `oidc`, and a check has no token. Puts report the versions.")
	isState := known.Serial != "" && known.Lineage != "" || known.LastModified != ""
	isPlan := known.IsPlan() && known.PlanChecksum != ""
	if isState || isPlan || known.Destroyed != "" {
		return []Version{known}
	}
	return []Version{}
}

// credentialsOnlyInParams names what of env_files and oidc reached the state in this put, and is not under source.
// It leaves out the token, which is meant to stand under params, and again under get_params.
func (s session) credentialsOnlyInParams() []string {
	var keys []string
	source := s.config.Source()
	for _, name := range s.config.EnvFilesOnlyInParams() {
		if source.Env[name] == "" && backend.Of(s.config.State).Reads(name) {
			keys = append(keys, fmt.Sprintf("`env_files.%s`", name))
		}
	}
	if credentials.BackendOf(s.config.State, s.sourceEnv.With(source.EnvFiles)).NeedsToken(s.config.RolesOnlyInParams()) {
		keys = append(keys, "the role in `oidc`")
	}
	return keys
}

func explainGetWithoutToken(what string) *diagnose.Problem {
	return &diagnose.Problem{
		Summary: "the " + what + " is read through `oidc`, and this get has no `oidc.token`",
		Advice:  "Set it in the `params` of a get step. The get that follows a put takes it from that put's `get_params`; `no_get: true` leaves that get out.",
	}
}

// withTokenHints names the OIDC token in a problem that it may have caused.
func (s step) withTokenHints(problem diagnose.Problem) *diagnose.Problem {
	claims := credentials.ClaimsOf(s.config.OIDC.Token)
	backendFailed := errors.Is(problem.Err, backend.ErrUnsaved) || errors.Is(problem.Err, backend.ErrLockLeft)
	switch {
	case hasPassed(claims.Expiry) && (backendFailed || diagnose.MentionsCredentials(problem.Err)):
		// This goes into the summary, since the rest of a long verdict is printed above it.
		problem.Summary += "; `oidc.token` expired during this step"
		hint := fmt.Sprintf("The token %s. Make it outlast the step, with `expires_in` in its var source.", expired(claims.Expiry))
		problem.Details = append(slices.Clone(problem.Details), hint)
	case claims.Subject != "" && diagnose.MentionsExchange(problem.Err):
		hint := fmt.Sprintf("The role in `oidc` must trust the token's issuer %q, subject %q and audience %q.",
			claims.Issuer, claims.Subject, strings.Join(claims.Audience, ", "))
		problem.Advice = joinLines(problem.Advice, hint)
	}
	return &problem
}
