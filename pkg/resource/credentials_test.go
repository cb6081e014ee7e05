package resource

import (
	"io"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/store/backend"
)

func TestAVerdictNamesTheTokenOnlyIfItsExpiryMayBeTheCause(t *testing.T) {
	failed := func(output string) error { return &diagnose.Failure{Command: "apply", Status: 1, Output: output} }
	const place = "\n\n  on main.tf line 1, in resource \"a\" \"b\":\n   1:   token = var.token\n\n"
	for cause, mayBeExpiry := range map[error]bool{
		backend.ErrUnsaved:  true,
		backend.ErrLockLeft: true,
		failed("Error: creating a bucket: ExpiredTokenException" + place): true,
		failed("Error: Unsupported argument" + place):                     false,
		io.ErrShortWrite: false,
	} {
		for _, life := range []time.Duration{-time.Minute, time.Hour} {
			s := step{log: buildlog.New(io.Discard)}
			s.config.OIDC.Token = testenv.OIDCToken(time.Now().Add(life))
			verdict := s.fail(s.explain(t.Context(), cause, diagnose.Situation{})).Error()
			if named := strings.Contains(verdict, "`oidc.token` expired during this step"); named != (mayBeExpiry && life < 0) {
				t.Errorf("with a token for %s, the verdict is: %s", life, verdict)
			}
		}
	}
}
