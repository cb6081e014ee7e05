package harness

import (
	"fmt"
	"net/http"
	"strings"

	"terraform-resource/internal/testenv"
)

// UseAWS points the SDKs at a stand-in for S3 and STS through the environment,
// so that an s3 backend runs as it is written for AWS. The stand-in is behind Proxy.
func (r *Resource) UseAWS() {
	r.Proxy = StartProxy(r.T, awsServices(r.S3.Handler))
	for _, service := range []string{"S3", "STS", "IAM"} {
		r.Env["AWS_ENDPOINT_URL_"+service] = r.Proxy.URL
	}

	// Terraform puts the bucket in front of the endpoint's host. No resolver knows that name, so HTTP_PROXY serves it.
	suffix := "." + strings.TrimPrefix(r.Proxy.URL, "http://")
	r.Env["HTTP_PROXY"] = StartProxy(r.T, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		bucket, isOurs := strings.CutSuffix(request.Host, suffix)
		if !isOurs {
			r.outside.ServeHTTP(w, request)
			return
		}
		request.URL.Path = "/" + bucket + request.URL.Path
		r.Proxy.ServeHTTP(w, request)
	})).URL
}

// awsServices admits the stored key of testenv, which is also the one that a valid OIDC token is exchanged for.
func awsServices(s3 http.Handler) http.HandlerFunc {
	tokenServices := testenv.TokenServices()
	return func(w http.ResponseWriter, r *http.Request) {
		var action string
		if r.URL.Path == "/" {
			action = r.FormValue("Action")
		}
		switch {
		case action == "AssumeRoleWithWebIdentity":
			r.Host = "sts.amazonaws.com"
			tokenServices.ServeHTTP(w, r)
		case !strings.Contains(r.Header.Get("Authorization"), testenv.S3AccessKey):
			S3Error(http.StatusForbidden)(w, r, nil)
		case action == "GetCallerIdentity":
			fmt.Fprintf(w, `<GetCallerIdentityResponse><GetCallerIdentityResult>
				<Arn>%s</Arn><Account>123456789012</Account>
				</GetCallerIdentityResult></GetCallerIdentityResponse>`, testenv.AWSRole)
		default:
			s3.ServeHTTP(w, r)
		}
	}
}
