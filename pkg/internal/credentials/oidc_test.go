package credentials

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/environ"
)

var everyCloud = config.Roles{AWSRoleARN: "arn:role", GCPProvider: "provider", AzureClientID: "client", AzureTenantID: "tenant"}

func stateIn(t *testing.T, backendType, settings string) config.State {
	state := config.State{BackendType: backendType}
	assert.Must(t, json.Unmarshal([]byte(settings), &state.BackendConfig))
	return state
}

func TestVariablesThatCollideWithOIDC(t *testing.T) {
	oidc := config.OIDC{Token: "token", Roles: everyCloud}
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SHARED_CREDENTIALS_FILE", "AWS_ROLE_ARN", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS", "ARM_CLIENT_SECRET", "ARM_CLIENT_ID"} {
		_, err := WithOIDC(environ.Of(map[string]string{name: "other"}), oidc, t.TempDir())
		assert.Mentions(t, err, name)
	}
	agreeing := environ.Of(map[string]string{"AWS_ACCESS_KEY_ID": "", "ARM_USE_OIDC": "true", "ARM_TENANT_ID": "tenant", "ARM_ACCESS_KEY": "key"})
	env, err := WithOIDC(agreeing, oidc, t.TempDir())
	assert.Must(t, err)
	account, err := os.ReadFile(env.Get("GOOGLE_APPLICATION_CREDENTIALS"))
	assert.Must(t, err)
	assert.Equal(t, strings.Contains(string(account), "impersonation"), false)

	oidc.Roles = config.Roles{AWSRoleARN: "arn:role"}
	_, err = WithOIDC(environ.Of(map[string]string{"GOOGLE_CREDENTIALS": "of another cloud"}), oidc, t.TempDir())
	assert.Must(t, err)
}

func TestWhichBackendsNeedTheToken(t *testing.T) {
	for _, c := range []struct {
		backendType, settings string
		env                   map[string]string
		needs                 bool
	}{
		{"s3", `{"assume_role": {"role_arn": "arn:next"}, "access_key": ""}`, nil, true},
		{"s3", `{"assume_role_with_web_identity": [{"web_identity_token_file": "/token"}]}`, nil, false},
		{"s3", `{}`, map[string]string{"TF_CLI_ARGS_init": "-backend-config=access_key=key"}, false},
		{"gcs", `{}`, map[string]string{"AWS_ACCESS_KEY_ID": "key"}, true},
		{"gcs", `{}`, map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": "/key.json"}, false},
		{"azurerm", `{"client_id": "client"}`, nil, true},
		{"azurerm", `{}`, map[string]string{"ARM_ACCESS_KEY": "key"}, false},
		{"pg", `{}`, nil, false},
		{"pg", `{}`, map[string]string{"TF_ENCRYPTION": `key_provider "aws_kms" "k" {}`}, true},
	} {
		b := BackendOf(stateIn(t, c.backendType, c.settings), environ.Of(c.env))
		if b.NeedsToken(everyCloud) != c.needs || b.NeedsToken(config.Roles{}) {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestClaims(t *testing.T) {
	jwt := func(claims string) string {
		return "e30." + base64.URLEncoding.EncodeToString([]byte(claims)) + ".signature"
	}
	assert.Equal(t, ClaimsOf(jwt(`{"iss": "i", "sub": "s", "aud": "a", "exp": 1700000000.5}`)+"\n"),
		Claims{Issuer: "i", Subject: "s", Audience: []string{"a"}, Expiry: time.Unix(1700000000, 0).UTC()})
	assert.Equal(t, ClaimsOf(jwt(`{"aud": ["a", "b"]}`)), Claims{Audience: []string{"a", "b"}})
	for _, token := range []string{"", "opaque", "sts.amazonaws.com", jwt(`{}`), jwt(`{"exp": "soon"}`), jwt(`[]`), jwt(`{"exp": 1}`) + ".d.e"} {
		assert.Equal(t, ClaimsOf(token), Claims{})
	}
}

func TestShortLivedTokens(t *testing.T) {
	day, year := testenv.OIDCToken(time.Now().Add(24*time.Hour)), testenv.OIDCToken(time.Now().AddDate(1, 0, 0))
	section := config.Settings{
		State:    stateIn(t, "gcs", `{"access_token": "opaque", "block": {"a": "`+day+`", "b": "`+year+`"}}`),
		Env:      map[string]string{"A": day, "B": year},
		EnvFiles: map[string]string{"C": day + "\n"},
		OIDC:     config.OIDC{Token: year},
	}
	section.SourceVars = map[string]json.RawMessage{"jwt": []byte(`"` + day + `"`), "vault": []byte(`{"jwt": "` + day + `"}`), "n": []byte("1")}
	section.RegistryTokens = map[string]string{"host": day}
	section.GitCredentials = []config.GitCredential{{Password: day}}
	assert.Equal(t, ShortLivedIn(section), []string{
		"backend_config.block.a", "env.A", "env_files.C", "git_credentials[0].password", "registry_tokens.host", "vars.jwt", "vars.vault.jwt",
	})

	tokens := BackendOf(section.State, environ.Environ{}).Expiring()
	assert.Equal(t, len(tokens), 3)
	assert.Equal(t, ShortLived(tokens), []string{"backend_config.access_token", "backend_config.block.a"})
}
