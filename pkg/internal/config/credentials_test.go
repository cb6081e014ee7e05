package config

import (
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/buildlog"
)

func decodePut(t *testing.T, source, params string) (Decoded, error) {
	return Decode(Put, Request{
		Source: []byte(`{"backend_type": "s3", "env_name": "a", "terraform_source": ".", ` + source + `}`),
		Params: []byte(`{` + params + `}`),
	}, t.TempDir())
}

func TestCredentialsMergeByName(t *testing.T) {
	const provider = "projects/1/locations/global/workloadIdentityPools/p/providers/c"
	decoded, err := decodePut(t,
		`"oidc": {"aws_role_arn": "arn:first", "gcp_provider": "https://iam.googleapis.com/`+provider+`"}, "env_files": {"A": "a", "B": "b", "C": "c"}`,
		`"oidc": {"token": " t\r\n", "aws_role_arn": "arn:second\n"}, "env_files": {"B": "other", "C": "", "D": {"n": 12345678901234567890}}`)
	assert.Must(t, err)
	assert.Equal(t, decoded.OIDC, OIDC{Token: "t", Roles: Roles{AWSRoleARN: "arn:second", GCPProvider: provider}})
	assert.Equal(t, decoded.EnvFiles, map[string]string{"A": "a", "B": "other", "D": `{"n": 12345678901234567890}`})
	assert.Equal(t, decoded.Source().EnvFiles, map[string]string{"A": "a", "B": "b", "C": "c"})
	assert.Equal(t, decoded.EnvFilesOnlyInParams(), []string{"D"})
	assert.Equal(t, decoded.RolesOnlyInParams(), Roles{})
}

func TestFaultsInCredentials(t *testing.T) {
	for params, fault := range map[string]string{
		`"oidc": "hidden"`:                                                  "params.oidc must be a map, not text",
		`"odic": {"token": "hidden"}`:                                       "did you mean `oidc`",
		`"oidc": {"token": "hidden"}`:                                       "params.oidc.token has no role",
		`"oidc": {"token": {"token": "hidden"}}`:                            "params.oidc.token must be text",
		`"oidc": {"token": " ", "aws_role_arn": "arn:a"}`:                   "params.oidc.token is missing or empty",
		`"oidc": {"token": "hidden", "aws_role_arn": "hidden"}`:             "aws_role_arn must be an ARN",
		`"oidc": {"token": "hidden", "gcp_provider": "projects/name"}`:      "gcp_provider must be of the form projects/NUMBER",
		`"oidc": {"token": "hidden", "gcp_service_account": "a@b"}`:         "gcp_service_account needs `oidc.gcp_provider`",
		`"oidc": {"token": "hidden", "gcp_service_acount": "a@b"}`:          "params.oidc.gcp_service_acount is not one of token, aws_role_arn,",
		`"oidc": {"token:hidden": null}`:                                    "params.oidc has a key that is not a name",
		`"oidc": {"token": "hidden", "azure_client_id": "c"}`:               "azure_client_id needs `oidc.azure_tenant_id`",
		`"oidc": {"token": "hidden", "azure_tenant_id": "t"}`:               "azure_tenant_id needs `oidc.azure_client_id`",
		`"oidc": {"token": "hidden", "aws_role_arn": ""}`:                   "params.oidc.aws_role_arn is empty",
		`"oidc": {"token": "hidden", "gcp_service_account": ""}`:            "params.oidc.gcp_service_account is empty",
		`"env_files": {"../A": "hidden"}`:                                   "params.env_files has a key that is not a name",
		`"env_files": {"A:hidden": null}`:                                   "missing space after a colon",
		`"env_files": {"A": ""}`:                                            "params.env_files.A is empty",
		`"env_files": {"A": ["hidden"]}`:                                    "params.env_files.A must be the content of a file, not a list",
		`"env_files": {"KUBECONFIG": "hidden"}, "env": {"KUBECONFIG": "a"}`: "env_files.KUBECONFIG is also set in `env`",
	} {
		_, err := decodePut(t, `"vars": {}`, params)
		assert.Mentions(t, err, fault)
		if err != nil && strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s gives: %v", params, err)
		}
	}
}

func TestSecretsInsideEnvFiles(t *testing.T) {
	for _, content := range []string{
		"hidden-alone\n",
		"clusters:\r\n- name: shown-cluster\r\nusers:\r\n- user:\r\n    client-key-data: hidden-key\r\n    token: 'hidden-token'\r\n",
		"[default]\nregion = shown-region\naws_access_key_id=hidden-id\naws_session_token = hidden-session\n",
		"\ufeff" + `{"type": "service_account", "project_id": "shown-project", "private_key": "hidden-pem"}`,
		`{"auths": {"host": {"auth": "hidden-login"}}}`,
		"https://user:hidden-password@shown-host\n",
		"machine shown-host login shown-user password hidden-password\n",
		"shown-host:5432:shown-db:shown-user:hidden-password\n",
	} {
		var secrets buildlog.Secrets
		secrets.Add(Settings{EnvFiles: map[string]string{"A": content}}.credentials()...)
		for _, word := range strings.FieldsFunc(content, func(c rune) bool { return strings.ContainsRune("\"':@= \r\n", c) }) {
			masked := secrets.Redact(word) != word
			if strings.HasPrefix(word, "hidden") && !masked || strings.HasPrefix(word, "shown") && masked {
				t.Errorf("%s in %q: masked is %v", word, content, masked)
			}
		}
	}
}

func TestAnEntryOfEnvFilesIsMaskedWhole(t *testing.T) {
	for content, password := range map[string]string{
		"[db]\r\npassword = correct horse battery\r\n":   "correct horse battery",
		"export DB_PASS=\"one two three\" # rotated\n":   "one two three",
		"client-key-data: 'one two three'\n":             "one two three",
		"client_secret: ab'cdefgh12345 # rotated\n":      "ab'cdefgh12345",
		"client_secret: ab;cd #efgh12345\n":              "ab;cd #efgh12345",
		"machine h login u password \"one two three\"\n": "one two three",
		"host:5432:db:user:one\\:two\\\\three four\r\n":  `one:two\three four`,
	} {
		var secrets buildlog.Secrets
		secrets.Add(Settings{EnvFiles: map[string]string{"A": content}}.credentials()...)
		assert.Equal(t, secrets.Redact(password), buildlog.Mask)
	}
}
