package testenv

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

// The identities that the stand-ins for AWS's and Google's token services know, and what they hand out for them.
const (
	AWSRole         = "arn:aws:iam::123456789012:role/deploy"
	AWSSessionToken = "canary-aws-session-token"

	GCPProvider            = "projects/42/locations/global/workloadIdentityPools/ci/providers/concourse"
	GCPServiceAccount      = "deploy@acme.iam.gserviceaccount.com"
	GCPFederatedToken      = "canary-gcp-federated-token"
	GCPServiceAccountToken = "canary-gcp-service-account-token"
)

// expiries maps each token of OIDCToken's to the time from which the token services refuse it.
var expiries sync.Map

// OIDCToken returns a new JWT, as Concourse would issue it. Its signature is a secret that the harness looks for.
func OIDCToken(expiry time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Sprintf(`{"iss": "https://ci.invalid", "sub": "main/infra", "aud": ["cloud"], "jti": %q, "exp": %d}`, rand.Text(), expiry.Unix())
	token := encode([]byte(`{"alg": "RS256"}`)) + "." + encode([]byte(claims)) + ".canary-signature"
	expiries.Store(token, expiry)
	return token
}

// ExpireOIDCToken makes the token services refuse a token from another time than it says.
func ExpireOIDCToken(token string, at time.Time) { expiries.Store(token, at) }

func issuedOIDCToken(token string) bool {
	_, issued := expiries.Load(token)
	return issued
}

func validOIDCToken(token string) bool {
	expiry, issued := expiries.Load(token)
	return issued && time.Now().Before(expiry.(time.Time))
}

// TokenServices stands in for the token services of AWS and Google, as the request's Host says.
func TokenServices() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST sts.amazonaws.com/", awsTokenService)
	mux.HandleFunc("POST sts.us-east-1.amazonaws.com/", awsTokenService)
	mux.HandleFunc("POST sts.googleapis.com/v1/token", googleTokenService)
	mux.HandleFunc("POST iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/"+GCPServiceAccount+":generateAccessToken", googleImpersonation)
	return mux
}

// StartTokenTunnel returns the variables with which a program's requests to those services reach
// inside, which is TokenServices or stands in front of it. All other requests reach outside.
func StartTokenTunnel(t T, inside, outside http.Handler) map[string]string {
	c := newCertificate(t, "sts.amazonaws.com", "sts.us-east-1.amazonaws.com", "sts.googleapis.com", "iamcredentials.googleapis.com")
	return map[string]string{"HTTPS_PROXY": startTunnel(t, c, inside, outside), "SSL_CERT_FILE": c.file}
}

func awsTokenService(w http.ResponseWriter, r *http.Request) {
	const refusal = `<ErrorResponse><Error><Type>Sender</Type><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>`
	w.Header().Set("Content-Type", "text/xml")
	switch {
	case r.FormValue("Action") != "AssumeRoleWithWebIdentity" || r.FormValue("RoleArn") != AWSRole || !issuedOIDCToken(r.FormValue("WebIdentityToken")):
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, refusal, "AccessDenied", "Not authorized to perform sts:AssumeRoleWithWebIdentity")
	case !validOIDCToken(r.FormValue("WebIdentityToken")):
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, refusal, "ExpiredTokenException", "Token expired")
	default:
		fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, S3AccessKey, S3SecretKey, AWSSessionToken, inAnHour())
	}
}

func googleTokenService(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.FormValue("audience") != "//iam.googleapis.com/"+GCPProvider || !strings.HasSuffix(r.FormValue("subject_token_type"), ":jwt"):
		http.Error(w, `{"error": "invalid_target"}`, http.StatusBadRequest)
	case !issuedOIDCToken(r.FormValue("subject_token")):
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
	case !validOIDCToken(r.FormValue("subject_token")):
		http.Error(w, `{"error": "invalid_grant", "error_description": "ID Token issued at 1 is stale to sign-in."}`, http.StatusBadRequest)
	default:
		answerJSON(w, `{"token_type": "Bearer", "expires_in": 3600, "access_token": %q}`, GCPFederatedToken)
	}
}

func googleImpersonation(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+GCPFederatedToken {
		http.Error(w, `{"error": {"code": 401}}`, http.StatusUnauthorized)
		return
	}
	answerJSON(w, `{"accessToken": %q, "expireTime": %q}`, GCPServiceAccountToken, inAnHour())
}

func inAnHour() string { return time.Now().Add(time.Hour).UTC().Format(time.RFC3339) }
