package diagnose

import (
	"errors"
	"slices"
)

// RefusedAsExpired reports whether the backend refused an apply as it does when its credentials
// have expired. Google, and many an http server, say no more than 401.
func RefusedAsExpired(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	if !ok || failure.Command != "apply" {
		return false
	}
	kind := failure.Kind()
	return kind == CredentialsExpired || kind == BackendDenied && matches(`\b401\b`, failure.ownWords())
}

// MentionsCredentials reports whether an error of any engine run inside err speaks of credentials.
func MentionsCredentials(err error) bool {
	return mentions(err, `(?i)expired|credential|token|unauthori[sz]ed|invalid_(client|grant)|access ?denied|forbidden|\b40[13]\b`)
}

// MentionsExchange reports whether one speaks of a cloud's exchange of an OIDC token.
func MentionsExchange(err error) bool {
	return mentions(err, `AssumeRoleWithWebIdentity|WebIdentityErr|AADSTS\d+|invalid_(client|grant|target)|unauthorized_client`)
}

// mentions also reads what providers and provisioners say, so its answer is fit only for a hint.
func mentions(err error, pattern string) bool {
	return slices.ContainsFunc(Failures(err), func(f *Failure) bool {
		return slices.ContainsFunc(f.Diagnostics(), func(d Diagnostic) bool {
			return matches(pattern, d.Title+"\n"+sourceExcerpt().ReplaceAllString(d.Detail, ""))
		})
	})
}
