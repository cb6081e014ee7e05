package config

import (
	"slices"
	"strings"
	"testing"

	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/environ"
)

// Each request holds secrets that start with "hidden" and plain values that start with "shown".
func TestSecrets(t *testing.T) {
	for _, source := range []string{
		`{"backend_config": {"bucket": "shown-bucket", "key": "shown/key.tfstate", "access_key": "hidden-access", "secret_key": "hidden-secret", "token": "hidden-token",
			"sse_customer_key": "hidden-sse", "kms_key_id": "shown-kms-key", "shared_credentials_file": "shown-file",
			"assume_role_with_web_identity": {"role_arn": "shown-role", "web_identity_token": "hidden-jwt"}}}`,
		`{"backend_config": {"credentials": "{\"project_id\": \"shown-project\", \"private_key\": \"hidden-pem\"}", "access_token": "hidden-oauth", "encryption_key": "hidden-csek"}}`,
		`{"backend_config": {"credentials": "shown/key.json", "sas_token": "hidden-sas", "client_secret": "hidden-client", "secret_suffix": "shown-suffix", "http_auth": "u:hidden-auth"}}`,
		`{"backend_config": {"conn_str": "postgres://u:hidden-url@shown-host/db?sslpassword=hidden-query"}}`,
		`{"backend_config": {"conn_str": "host=shown-host password='hidden-quoted' dbname=shown-db"}}`,
		`{"backend_config": {"conn_str": "host=shown-host password = hidden-spaced dbname=shown-db"}}`,
		`{"backend_config": {"address": "https://u:hidden-basic@shown-host/s?token=hidden-query&jwt=hidden-jwt&ref=shown-ref", "headers": {"X-Auth": "hidden-header"}}}`,
		`{"plan_backend_config": {"bucket": "shown-bucket", "secret_key": "hidden-secret"}}`,
		`{"storage": {"bucket": "shown-bucket", "access_key_id": "hidden-access", "secret_access_key": "hidden-secret"}}`,
		`{"private_key": "hidden-key", "plan_encryption_key": "hidden-phrase", "registry_tokens": {"shown-host": "hidden-token"},
			"git_credentials": [{"host": "shown-host", "username": "shown-user", "password": "hidden-git"}], "engine_mirror": "https://u:hidden-mirror@shown-host"}`,
		`{"env": {"AWS_SECRET_ACCESS_KEY": "hidden-aws", "TF_TOKEN_app_terraform_io": "hidden-hcp", "PGPASSWORD": "hidden-pg", "DD_API_KEY": "hidden-api", "TF_VAR_db_pass": "hidden-db",
			"AWS_WEB_IDENTITY_TOKEN_FILE": "shown-path", "GOOGLE_PROJECT": "shown-project", "HTTPS_PROXY": "http://u:hidden-proxy@shown-host",
			"TF_CLI_ARGS_init": "-backend-config=key=shown-key -backend-config=secret_key=hidden-flag -backend-config=access_key=hidden-access",
			"TF_ENCRYPTION": "key_provider \"pbkdf2\" \"shown-name\" {\n passphrase = \"hidden-phrase\"\n}\nmethod \"aes_gcm\" \"m\" { keys = key_provider.pbkdf2.shown-name }"}}`,
	} {
		decoded, _ := Decode(Check, Request{Source: []byte(source)}, "")
		var secrets buildlog.Secrets
		secrets.Add(decoded.Secrets()...)
		secrets.Add(decoded.SecretsByName(environ.Of(decoded.Env))...)
		for _, word := range strings.FieldsFunc(source, func(c rune) bool { return slices.Contains([]rune("\"\\':@?&= \n\t"), c) }) {
			masked := secrets.Redact(word) != word
			if strings.HasPrefix(word, "hidden") && !masked || strings.HasPrefix(word, "shown") && masked {
				t.Errorf("%s: masked is %v", word, masked)
			}
		}
	}
}
