package backends

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// Each kind of credentials must read what the engine reads with them, and only read.
func TestAzureCredentials(t *testing.T) {
	azure := testenv.StartAzure(t)
	azure.Put("default", plainState)
	azure.Put("staging", plainState)
	metadata := harness.StartProxy(t, http.HandlerFunc(testenv.AzureManagedIdentity))
	tokenFile := t.TempDir() + "/token"
	harness.WriteFile(t, tokenFile, testenv.AzureOIDCToken+"\n")
	identity := Map{"tenant_id": testenv.AzureTenant, "client_id": testenv.AzureClient, "use_azuread_auth": true}
	listingKeys := harness.With(Map{"use_azuread_auth": false, "subscription_id": testenv.AzureSubscription, "resource_group_name": testenv.AzureResourceGroup}, identity)

	type credentials struct {
		engine        testenv.Engine
		settings, env Map
		// before is how many requests lead to the one for the state.
		before int
	}
	harness.Each(t, map[string]credentials{
		"access key":    {testenv.OpenTofu, nil, Map{"ARM_ACCESS_KEY": testenv.AzureAccessKey}, 0},
		"SAS token":     {testenv.Terraform, Map{"sas_token": "?" + azure.SASToken()}, nil, 0},
		"client secret": {testenv.OpenTofu, identity, Map{"ARM_CLIENT_SECRET": testenv.AzureClientSecret}, 2},
		"listed key":    {testenv.Terraform, harness.With(Map{"client_secret": testenv.AzureClientSecret}, listingKeys), nil, 3},
		"OIDC token":    {testenv.OpenTofu, identity, Map{"ARM_USE_OIDC": "true", "ARM_OIDC_TOKEN": testenv.AzureOIDCToken}, 2},
		"OIDC file":     {testenv.Terraform, harness.With(Map{"use_oidc": true, "oidc_token_file_path": tokenFile}, listingKeys), nil, 3},
		"managed":       {testenv.Terraform, harness.With(Map{"use_msi": true, "msi_endpoint": metadata.URL}, identity), nil, 0},
	}, func(t *testing.T, c credentials) {
		p := harness.New(t, c.engine)
		p.UseAzure(azure)
		delete(p.BackendConfig(), "access_key")
		maps.Copy(p.BackendConfig(), c.settings)
		p.Source["env"] = c.env
		compare(p, stateCase{name: "staging"})

		p.Proxy.Requests()
		answers(p, seeded("staging"), seeded("staging"))
		requests := p.Proxy.Requests()
		if len(requests) != c.before+1 || requests[c.before] != "GET /"+azure.Container+"/terraform.tfstateenv:staging" {
			t.Errorf("check made the requests %q", requests)
		}
	})
}

// Nothing but "there is no such blob" may be taken for an environment that does not exist.
func TestAzureRefusalsAreExplained(t *testing.T) {
	azure := testenv.StartAzure(t)
	wrongSecret := Map{"access_key": nil, "use_azuread_auth": true, "tenant_id": testenv.AzureTenant, "client_id": testenv.AzureClient, "client_secret": "canary-wrong"}
	type refusal struct {
		settings        Map
		reason, verdict string
	}
	harness.Each(t, map[string]refusal{
		"key":       {Map{"access_key": "canaryWrongKeyAA"}, "HTTP 400 InvalidAuthenticationInfo", "denied access"},
		"secret":    {wrongSecret, "HTTP 401", "denied access"},
		"container": {Map{"container_name": "other"}, "HTTP 404 ContainerNotFound", "container does not exist"},
		"none":      {Map{"access_key": nil, "use_azuread_auth": true, "use_cli": false}, "left to the engine", "found no credentials"},
	}, func(t *testing.T, c refusal) {
		for _, engine := range current {
			p := harness.New(t, engine)
			p.UseAzure(azure)
			p.Source["env_name"] = "staging"
			harness.Merge(p.BackendConfig(), c.settings)
			p.Check(seeded("staging")).Fails(c.verdict).Logs(throughEngine + ".*" + c.reason)
			if requests := p.Proxy.Requests(); slices.ContainsFunc(requests, func(r string) bool { return strings.HasPrefix(r, "PUT") }) {
				t.Errorf("check made the requests %q", requests)
			}
		}
	})
}

// The engine makes an empty blob in order to lease it, and a run that is killed then leaves it so.
func TestAzureEmptyBlobIsNoState(t *testing.T) {
	t.Parallel()
	p := on(t, "azurerm", testenv.Terraform)
	p.Source["env_name"] = "staging"
	p.Store("staging", nil)
	p.MustCheck()
	if state, _ := p.Stored("staging"); len(state) > 0 {
		t.Errorf("check wrote %q", state)
	}
	p.Lacks("default")
	p.MustGet(p.MustPut(nil).Version).Wrote("outputs/greeting", "hello")
}

// Before it takes the lease, the engine makes sure that nobody has it. Of two that do so at once, one gets Azure's own refusal.
func TestAzureLeaseRefusalsAreWaitedOut(t *testing.T) {
	type refusal struct {
		engine testenv.Engine
		comp   string
		status int
	}
	harness.Each(t, map[string]refusal{
		"LeaseAlreadyPresent": {testenv.OpenTofu, "lease", http.StatusConflict},
		"LeaseIdMissing":      {testenv.Terraform, "", http.StatusPreconditionFailed},
	}, func(t *testing.T, c refusal) {
		p := on(t, "azurerm", c.engine)
		var refused atomic.Bool
		p.Proxy.InterceptIf(func(r *http.Request) bool {
			applies := r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "env:staging") && r.URL.Query().Get("comp") == c.comp
			return applies && !refused.Swap(true)
		}, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			code := path.Base(t.Name())
			w.Header().Set("X-Ms-Error-Code", code)
			w.Header().Set("Content-Type", "application/xml")
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `<?xml version="1.0" encoding="utf-8"?><Error><Code>%s</Code><Message>There is a lease.</Message></Error>`, code)
		})
		p.MustPut(Map{"env_name": "staging"}).Logs("The state is locked by another run")
	})
}

// OpenTofu describes its lock with the blob's whole URL, and so with the holder's SAS token.
func TestAnotherRunsSASTokenIsNotShown(t *testing.T) {
	t.Parallel()
	azure, p := testenv.StartAzure(t), on(t, "s3", testenv.OpenTofu)
	p.UseAzure(azure)
	p.Source["env_name"] = "staging"
	p.Store("staging", plainState)
	azure.Lease("staging", `{"ID": "1", "Who": "alice@laptop", "Path": "https://acme.blob.core.windows.net/states/k?se=2030&sig=canary%2Bsignature&sp=rw"}`)
	p.Put(Map{"lock_timeout": "0s"}).Fails("locked by alice@laptop").Logs("sig=<redacted>")
}

// A run that is killed between taking the lease and describing it leaves a lock that no engine can remove.
func TestAnAzureLeaseWithoutADescription(t *testing.T) {
	t.Parallel()
	azure, p := testenv.StartAzure(t), on(t, "s3", testenv.Terraform)
	p.UseAzure(azure)
	p.Source["env_name"] = "staging"
	p.Store("staging", plainState)
	azure.Lease("staging", "")
	p.Put(Map{"lock_timeout": "0s"}).Fails("did not name the lock", "action: unlock")
	p.Put(Map{"action": "unlock", "lock_id": "any"}).Fails("az storage blob lease break .* --blob-name 'terraform.tfstateenv:staging'")
}
