package harness

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"

	"terraform-resource/internal/testenv"
)

// UseOIDC keeps the states in an s3, gcs or azurerm backend that has no stored key, and admits
// only the role under source.oidc. It returns the proxy in front of the token service.
func (r *Resource) UseOIDC(backendType string) *Proxy {
	r.T.Helper()
	switch backendType {
	case "azurerm":
		r.UseBackend(backendType)
		Merge(r.BackendConfig(), Map{"access_key": nil, "use_azuread_auth": true})
		r.Source["oidc"] = Map{"azure_client_id": testenv.AzureClient, "azure_tenant_id": testenv.AzureTenant}
		return r.Proxy
	case "gcs":
		server := testenv.StartGCS(r.T)
		r.UseServer(backendType, server)
		address, err := url.Parse(server.URL)
		Must(r.T, err)
		forward := &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(address) }}
		r.Proxy = StartProxy(r.T, requireHeader("Authorization", "Bearer "+testenv.GCPServiceAccountToken, forward, refuseAsGCS))
		Merge(r.BackendConfig(), Map{"access_token": nil, "storage_custom_endpoint": r.Proxy.URL + "/storage/v1/"})
		r.Source["oidc"] = Map{"gcp_provider": testenv.GCPProvider, "gcp_service_account": testenv.GCPServiceAccount}
	default:
		r.Proxy = StartProxy(r.T, requireHeader("X-Amz-Security-Token", testenv.AWSSessionToken, r.S3.Handler, RefuseAsExpired))
		r.UseBackend(backendType)
		Merge(r.BackendConfig(), Map{"access_key": nil, "secret_key": nil})
		r.Source["oidc"] = Map{"aws_role_arn": testenv.AWSRole}
	}
	services := StartProxy(r.T, testenv.TokenServices())
	maps.Copy(r.Env, testenv.StartTokenTunnel(r.T, services, r.outside))
	return services
}

func requireHeader(name, value string, next http.Handler, refuse http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(name) == value {
			next.ServeHTTP(w, r)
		} else {
			refuse(w, r)
		}
	}
}

// RefuseAsExpired answers as S3 does to a session that has ended.
func RefuseAsExpired(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprint(w, `<Error><Code>ExpiredToken</Code><Message>The provided token has expired.</Message></Error>`)
}

func refuseAsGCS(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, `{"error": {"code": 401, "message": "Invalid Credentials"}}`, http.StatusUnauthorized)
}
