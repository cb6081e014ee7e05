package resource

import (
	"fmt"
	"strings"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/credentials"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/saved"
)

func (s step) backendCredentials() credentials.Backend {
	return credentials.BackendOf(s.config.State, s.tools.Env)
}

// noteBackendCredentials names the backend's settings that may not do what the pipeline expects.
func (s session) noteBackendCredentials() {
	if names := s.backendCredentials().PreferredToOIDC(s.config.OIDC.Roles); len(names) > 0 {
		s.log.Printf("The backend has credentials of its own in %s, so `oidc` serves only the providers.", strings.Join(names, ", "))
	}
	if _, savesPlan := s.config.Task().(config.SavePlan); !savesPlan {
		return
	}
	if names := credentials.ShortLived(s.backendCredentials().Expiring()); len(names) > 0 {
		s.log.Warnf("the saved plan will hold the short-lived token in %s, and cannot be applied once that has expired. "+
			"Use `oidc` or `env`, which no plan holds.", strings.Join(names, ", "))
	}
}

// refuseExpiredTokens refuses a plan whose own tokens say that it can no longer reach its backend.
func (s session) refuseExpiredTokens(stored []saved.Token) error {
	for _, token := range stored {
		if hasPassed(token.Expiry) {
			return s.explainExpiredPlan(nil, token.Setting+" "+expired(token.Expiry))
		}
	}
	return nil
}

// blameStoredTokens explains the error of an apply that a plan's short-lived tokens caused, and returns any other
// as it is. Init has just reached the backend with this put's credentials, and only the apply uses the plan's.
func (s session) blameStoredTokens(stored []saved.Token, err error) error {
	if settings := credentials.ShortLived(stored); len(settings) > 0 && diagnose.RefusedAsExpired(err) {
		return s.explainExpiredPlan(err, settings...)
	}
	return err
}

func (s session) explainExpiredPlan(cause error, details ...string) *diagnose.Problem {
	return &diagnose.Problem{
		Summary: fmt.Sprintf("the backend credentials that are stored in the saved plan for %q have expired", s.label),
		Details: details,
		Advice: "The engine applies a plan with the `backend_config` that it was made with, whatever this put has.\n" +
			"Move short-lived credentials to `oidc` or `env`, which no plan holds, and run the plan job again.",
		Err: cause,
	}
}
