package credentials

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
)

// WithOIDC returns env with the variables by which the backend and the providers exchange the token
// themselves. Engines copy the backend's settings into a plan, but no variable and no file that one names.
// dir is as for WithFiles.
func WithOIDC(env environ.Environ, oidc config.OIDC, dir string) (environ.Environ, error) {
	if oidc.Token == "" {
		return env, nil
	}
	tokenFile, googleFile := filepath.Join(dir, "oidc-token"), filepath.Join(dir, "oidc-google.json")
	files := map[string][]byte{tokenFile: []byte(oidc.Token)}
	variables := map[string]string{}
	if oidc.AWSRoleARN != "" {
		variables["AWS_ROLE_ARN"] = oidc.AWSRoleARN
		variables["AWS_WEB_IDENTITY_TOKEN_FILE"] = tokenFile
	}
	if oidc.GCPProvider != "" {
		files[googleFile] = externalAccount(oidc.Roles, tokenFile)
		variables["GOOGLE_APPLICATION_CREDENTIALS"] = googleFile
	}
	if oidc.AzureClientID != "" {
		variables["ARM_USE_OIDC"] = "true"
		variables["ARM_OIDC_TOKEN"] = oidc.Token
		variables["ARM_CLIENT_ID"] = oidc.AzureClientID
		variables["ARM_TENANT_ID"] = oidc.AzureTenantID
	}

	if names := collisions(env, oidc.Roles, variables); len(names) > 0 {
		return env, &diagnose.Problem{
			Summary: "these variables name other credentials than `oidc` does, so it is not clear whom the engine should act as",
			Details: names,
			Advice: "Remove them from `env` and `env_files`. To keep one under `source` for check, set it to \"\" under the same key beside the token.\n" +
				"Credentials that are meant for the backend alone belong in `backend_config`.",
		}
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return env, fmt.Errorf("storing `oidc.token`: %w", err)
		}
	}
	return env.With(variables), nil
}

// collisions names the variables of env that would win over ours, or that ours would change.
func collisions(env environ.Environ, roles config.Roles, ours map[string]string) []string {
	names := slices.Collect(maps.Keys(ours))
	for _, c := range cloudsOf(roles) {
		names = append(names, c.variables...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return env.Get(name) == "" || env.Get(name) == ours[name]
	})
}

// externalAccount returns the file that tells Google's libraries where to find the token, and where to exchange it.
func externalAccount(roles config.Roles, tokenFile string) []byte {
	account := map[string]any{
		"type":               "external_account",
		"audience":           "//iam.googleapis.com/" + roles.GCPProvider,
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"token_url":          "https://sts.googleapis.com/v1/token",
		"credential_source":  map[string]string{"file": tokenFile},
	}
	if roles.GCPServiceAccount != "" {
		account["service_account_impersonation_url"] = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" +
			roles.GCPServiceAccount + ":generateAccessToken"
	}
	text, _ := json.Marshal(account) // strings always encode
	return text
}
