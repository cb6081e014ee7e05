package testenv

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// The one identity that the stand-in for Entra ID knows, and the account that it may list the keys of.
const (
	AzureTenant        = "7e4a4700-0000-4000-8000-000000000001"
	AzureClient        = "c11e4700-0000-4000-8000-000000000002"
	AzureClientSecret  = "canary-azure-client-secret"
	AzureOIDCToken     = "canary-azure-oidc-token"
	AzureSubscription  = "50b5c200-0000-4000-8000-000000000003"
	AzureResourceGroup = "platform"

	entraHost      = "login.microsoftonline.com"
	managementHost = "management.azure.com"
)

// identityServices stands in for the parts of Entra ID and Resource Manager that the azurerm backend uses.
func identityServices() *http.ServeMux {
	const (
		tenant  = entraHost + "/" + AzureTenant
		account = managementHost + "/subscriptions/" + AzureSubscription + "/resourceGroups/" + AzureResourceGroup +
			"/providers/Microsoft.Storage/storageAccounts/" + AzureAccount
	)
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+entraHost+"/common/discovery/instance", func(w http.ResponseWriter, _ *http.Request) {
		answerJSON(w, `{"tenant_discovery_endpoint": "https://%s/v2.0/.well-known/openid-configuration"}`, tenant)
	})
	mux.HandleFunc("GET "+tenant+"/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		answerJSON(w, `{"issuer": "https://%s/v2.0", "authorization_endpoint": "https://%[1]s/oauth2/v2.0/authorize",
			"token_endpoint": "https://%[1]s/oauth2/v2.0/token"}`, tenant)
	})
	mux.HandleFunc("POST "+tenant+"/oauth2/v2.0/token", func(w http.ResponseWriter, r *http.Request) {
		assertion := r.FormValue("client_assertion")
		proven := r.FormValue("client_secret") == AzureClientSecret || assertion == AzureOIDCToken || validOIDCToken(assertion)
		if !proven || r.FormValue("client_id") != AzureClient {
			http.Error(w, `{"error": "invalid_client"}`, http.StatusUnauthorized)
			return
		}
		resource, _, _ := strings.Cut(r.FormValue("scope"), "/.default")
		answerJSON(w, `{"token_type": "Bearer", "expires_in": 3600, "access_token": %q}`, azureToken(resource))
	})
	mux.HandleFunc("GET "+account, ifManager(func(w http.ResponseWriter, _ *http.Request) {
		answerJSON(w, `{"name": %q, "kind": "StorageV2", "properties": {"primaryEndpoints": {"blob": "https://%s/"}}}`, AzureAccount, azureBlobHost)
	}))
	mux.HandleFunc("POST "+account+"/listKeys", ifManager(func(w http.ResponseWriter, _ *http.Request) {
		answerJSON(w, `{"keys": [{"keyName": "key1", "permissions": "Full", "value": %q}]}`, AzureAccessKey)
	}))
	return mux
}

// AzureManagedIdentity stands in for the metadata service of a machine that has the identity. It serves as msi_endpoint.
func AzureManagedIdentity(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Metadata") != "true" || r.FormValue("client_id") != AzureClient {
		http.Error(w, `{"error": "invalid_request"}`, http.StatusBadRequest)
		return
	}
	answerJSON(w, `{"token_type": "Bearer", "expires_in": "3600", "access_token": %q}`, azureToken(r.FormValue("resource")))
}

// azureToken returns an unsigned token with the claims that Azurite checks.
func azureToken(resource string) string {
	now := time.Now().Unix()
	claims := fmt.Sprintf(`{"aud": %q, "iss": "https://sts.windows.net/%s/", "iat": %d, "nbf": %[3]d, "exp": %d}`, resource, AzureTenant, now-60, now+3600)
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg": "none"}`)) + "." + encode([]byte(claims)) + ".canary"
}

// ifManager demands a token that was issued for Resource Manager.
func ifManager(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, rest, _ := strings.Cut(r.Header.Get("Authorization"), ".")
		claims, _ := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(rest, ".canary"))
		if !strings.Contains(string(claims), `"aud": "https://management.`) {
			http.Error(w, `{"error": {"code": "InvalidAuthenticationToken"}}`, http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func answerJSON(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, format, args...)
}
