package direct

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"golang.org/x/net/http/httpproxy"
)

// connectAzure returns the container of the states. It may use the network, so it is put off until the first read.
type connectAzure func(context.Context) (*container.Client, error)

// once keeps the first client that could be made.
func (connect connectAzure) once() connectAzure {
	var mu sync.Mutex
	var client *container.Client
	return func(ctx context.Context) (_ *container.Client, err error) {
		mu.Lock()
		defer mu.Unlock()
		if client == nil {
			client, err = connect(ctx)
		}
		return client, err
	}
}

// connector follows the engines' order: an access key, a SAS token, then an identity. The identity
// reads the blob itself with use_azuread_auth, and otherwise asks for the account's key.
func (a azureAccount) connector(s *settings) connectAzure {
	s.ignore("resource_group_name", "subscription_id", "tenant_id", "client_id", "client_secret", "use_azuread_auth",
		"use_oidc", "oidc_token", "oidc_token_file_path", "use_msi", "msi_endpoint", "use_cli")
	options := &container.ClientOptions{ClientOptions: a.options}
	accessKey, sasToken := s.text("access_key", "ARM_ACCESS_KEY"), s.text("sas_token", "ARM_SAS_TOKEN")
	switch {
	case accessKey != "":
		return func(context.Context) (*container.Client, error) { return a.withKey(accessKey) }
	case sasToken != "":
		address := a.containerURL + "?" + strings.TrimPrefix(sasToken, "?")
		return func(context.Context) (*container.Client, error) {
			return container.NewClientWithNoCredential(address, options)
		}
	}

	identity, err := a.identity(s)
	if err != nil {
		s.decline("%s or %s is not valid", keyName("tenant_id"), keyName("client_id"))
	}
	if s.flag("use_azuread_auth", "ARM_USE_AZUREAD") {
		return func(context.Context) (*container.Client, error) {
			return container.NewClient(a.containerURL, identity, options)
		}
	}
	subscription, group := s.required("subscription_id", "ARM_SUBSCRIPTION_ID"), s.required("resource_group_name")
	return func(ctx context.Context) (*container.Client, error) {
		key, err := a.listKey(ctx, identity, subscription, group)
		if err != nil {
			return nil, err
		}
		return a.withKey(key)
	}
}

func (a azureAccount) withKey(key string) (*container.Client, error) {
	credential, err := container.NewSharedKeyCredential(a.name, key)
	if err != nil {
		return nil, reason("the access key is not in base64")
	}
	return container.NewClientWithSharedKeyCredential(a.containerURL, credential, &container.ClientOptions{ClientOptions: a.options})
}

// listKey asks Resource Manager for the account's first key. It is the only
// request that we make there, so the SDK's large package for that service is left out.
func (a azureAccount) listKey(ctx context.Context, identity azcore.TokenCredential, subscription, group string) (string, error) {
	address := runtime.JoinPaths(a.cloud.management, "subscriptions", url.PathEscape(subscription), "resourceGroups", url.PathEscape(group),
		"providers/Microsoft.Storage/storageAccounts", a.name, "listKeys?api-version=2023-01-01")
	request, err := runtime.NewRequest(ctx, http.MethodPost, address)
	if err != nil {
		return "", err
	}
	authorize := runtime.NewBearerTokenPolicy(identity, []string{a.cloud.management + "/.default"}, nil)
	pipeline := runtime.NewPipeline("terraform-resource", "v1", runtime.PipelineOptions{PerRetry: []policy.Policy{authorize}}, &a.options)
	response, err := pipeline.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", runtime.NewResponseError(response)
	}
	var list struct{ Keys []struct{ Value string } }
	if runtime.UnmarshalAsJSON(response, &list) != nil || len(list.Keys) == 0 {
		return "", reason("the answer holds no key")
	}
	return list.Keys[0].Value, nil
}

// identity follows the engines' order, and leaves to them whatever they would try before or after these three.
func (a azureAccount) identity(s *settings) (azcore.TokenCredential, error) {
	s.refuseEnv("ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH", "ARM_CLIENT_ID_FILE_PATH", "ARM_CLIENT_SECRET_FILE_PATH",
		"ARM_USE_AKS_WORKLOAD_IDENTITY", "AZURE_REGIONAL_AUTHORITY_NAME", "MSAL_FORCE_REGION")
	tenant := strings.TrimSpace(s.text("tenant_id", "ARM_TENANT_ID"))
	client := strings.TrimSpace(s.text("client_id", "ARM_CLIENT_ID"))
	secret := strings.TrimSpace(s.text("client_secret", "ARM_CLIENT_SECRET"))
	switch {
	case secret != "":
		return azidentity.NewClientSecretCredential(tenant, client, secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: a.options, DisableInstanceDiscovery: true})
	case s.flag("use_oidc", "ARM_USE_OIDC"):
		return azidentity.NewClientAssertionCredential(tenant, client, oidcToken(s),
			&azidentity.ClientAssertionCredentialOptions{ClientOptions: a.options, DisableInstanceDiscovery: true})
	case s.flag("use_msi", "ARM_USE_MSI"):
		return a.managedIdentity(s, client)
	}
	s.decline("Azure credentials other than a key, a SAS token, a client secret, an OIDC token or a managed identity are left to the engine")
	return nil, nil
}

// oidcToken reads a token's file each time, since whoever wrote it may renew it during an apply.
func oidcToken(s *settings) func(context.Context) (string, error) {
	token := s.text("oidc_token", "ARM_OIDC_TOKEN")
	file := s.path(s.text("oidc_token_file_path", "ARM_OIDC_TOKEN_FILE_PATH"))
	if (token == "") == (file == "") {
		s.decline("%s without exactly one of a token and its file is left to the engine", keyName("use_oidc"))
	}
	return func(context.Context) (string, error) {
		if file == "" {
			return strings.TrimSpace(token), nil
		}
		text, err := os.ReadFile(file)
		return strings.TrimSpace(string(text)), err
	}
}

func (a azureAccount) managedIdentity(s *settings, client string) (azcore.TokenCredential, error) {
	// With these the SDK would ask another service than Terraform does.
	s.refuseEnv("MSI_ENDPOINT", "IDENTITY_ENDPOINT", "IMDS_ENDPOINT")
	options := azidentity.ManagedIdentityCredentialOptions{ClientOptions: a.options}
	if client != "" {
		options.ID = azidentity.ClientID(client)
	}
	// The service tells the identity of the machine that asks, so a proxy must not ask for us.
	connection := s.connection()
	connection.Proxy = httpproxy.Config{}
	options.Transport = s.client(connection)
	if endpoint := s.text("msi_endpoint", "ARM_MSI_ENDPOINT"); endpoint != "" {
		options.PerCallPolicies = []policy.Policy{sendTo{s.webURL(keyName("msi_endpoint"), endpoint)}}
	}
	return azidentity.NewManagedIdentityCredential(&options)
}

// sendTo gives a request another address and keeps its query. The SDK has no option for msi_endpoint.
type sendTo struct{ endpoint *url.URL }

func (s sendTo) Do(request *policy.Request) (*http.Response, error) {
	address := *s.endpoint
	address.RawQuery = request.Raw().URL.RawQuery
	request.Raw().URL, request.Raw().Host = &address, address.Host
	return request.Next()
}
