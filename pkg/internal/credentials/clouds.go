package credentials

import (
	"encoding/json"
	"slices"
	"strings"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/environ"
)

// cloud lists the credentials that one vendor's backend and providers would take in place of an OIDC token.
type cloud struct {
	backendType string
	// keyProvider is OpenTofu's name for the cloud's key service, with which a state on any backend may be encrypted.
	keyProvider string
	// variables serve the providers too.
	variables []string
	// backendVariables and settings serve the backend alone.
	backendVariables, settings []string
}

var (
	aws = cloud{
		backendType: "s3",
		keyProvider: "aws_kms",
		variables:   []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"},
		settings:    []string{"access_key", "profile", "assume_role_with_web_identity.web_identity_token", "assume_role_with_web_identity.web_identity_token_file"},
	}
	google = cloud{
		backendType:      "gcs",
		keyProvider:      "gcp_kms",
		variables:        []string{"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON"},
		backendVariables: []string{"GOOGLE_BACKEND_CREDENTIALS"},
		settings:         []string{"credentials", "access_token"},
	}
	azure = cloud{
		backendType: "azurerm",
		keyProvider: "azure_vault",
		variables: []string{"ARM_CLIENT_SECRET", "ARM_CLIENT_SECRET_FILE_PATH", "ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH",
			"ARM_OIDC_TOKEN", "ARM_OIDC_TOKEN_FILE_PATH"},
		backendVariables: []string{"ARM_ACCESS_KEY", "ARM_SAS_TOKEN"},
		settings: []string{"access_key", "sas_token", "client_secret", "client_secret_file_path", "client_certificate", "client_certificate_path",
			"oidc_token", "oidc_token_file_path"},
	}
)

// cloudsOf returns the clouds that have a role.
func cloudsOf(roles config.Roles) []cloud {
	var clouds []cloud
	if roles.AWSRoleARN != "" {
		clouds = append(clouds, aws)
	}
	if roles.GCPProvider != "" || roles.GCPServiceAccount != "" {
		clouds = append(clouds, google)
	}
	if roles.AzureClientID != "" || roles.AzureTenantID != "" {
		clouds = append(clouds, azure)
	}
	return clouds
}

// Backend is a backend as an engine would see it.
type Backend struct {
	backendType string
	// settings are those that are text. The name of a block's member is "block.member".
	settings map[string]string
	env      environ.Environ
}

// BackendOf joins the settings of a state with those in the -backend-config flags of env.
func BackendOf(state config.State, env environ.Environ) Backend {
	b := Backend{backendType: state.BackendType, settings: map[string]string{}, env: env}
	for _, flag := range env.BackendFlags() {
		if name, value, isPair := strings.Cut(flag.Value, "="); isPair {
			b.settings[name] = value
		}
	}
	addTexts(b.settings, "", state.BackendConfig)
	return b
}

// addTexts copies the settings that are text, at any depth, into texts.
func addTexts(texts map[string]string, prefix string, settings map[string]json.RawMessage) {
	for name, raw := range settings {
		var text string
		if json.Unmarshal(raw, &text) == nil {
			texts[prefix+name] = text
		} else {
			addTexts(texts, prefix+name+".", config.Block(raw))
		}
	}
}

// NeedsToken reports whether a step that has no OIDC token lacks the means to read the state.
func (b Backend) NeedsToken(roles config.Roles) bool {
	return slices.ContainsFunc(cloudsOf(roles), func(c cloud) bool {
		holdsState := c.backendType == b.backendType && len(b.ownCredentials(c)) == 0
		holdsKey := strings.Contains(b.env.Get("TF_ENCRYPTION"), c.keyProvider)
		return (holdsState || holdsKey) && len(b.setVariables(c.variables)) == 0
	})
}

// PreferredToOIDC names the credentials that the backend takes although oidc has a role in its cloud.
func (b Backend) PreferredToOIDC(roles config.Roles) []string {
	for _, c := range cloudsOf(roles) {
		if c.backendType == b.backendType {
			return b.ownCredentials(c)
		}
	}
	return nil
}

func (b Backend) ownCredentials(c cloud) []string {
	names := b.setVariables(c.backendVariables)
	for _, name := range c.settings {
		if b.settings[name] != "" {
			names = append(names, "backend_config."+name)
		}
	}
	return names
}

func (b Backend) setVariables(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return b.env.Get(name) == "" })
}
