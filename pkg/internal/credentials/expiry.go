package credentials

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/saved"
)

// shortLife is a little over the day that a token of Concourse's lasts at most.
const shortLife = 25 * time.Hour

func isSoon(expiry time.Time) bool { return !expiry.IsZero() && time.Until(expiry) < shortLife }

// ShortLivedIn names the entries of a section that hold a JWT which expires within a day.
func ShortLivedIn(section config.Settings) []string {
	others := map[string]string{"oidc.token": section.OIDC.Token}
	addTexts(others, "backend_config.", section.BackendConfig)
	addTexts(others, "vars.", section.SourceVars)
	for i, login := range section.GitCredentials {
		others[fmt.Sprintf("git_credentials[%d].password", i)] = login.Password
	}
	var names []string
	for prefix, entries := range map[string]map[string]string{
		"":                 others,
		"env.":             section.Env,
		"env_files.":       section.EnvFiles,
		"registry_tokens.": section.RegistryTokens,
	} {
		for name, value := range entries {
			if isSoon(ClaimsOf(value).Expiry) {
				names = append(names, prefix+name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// sessionSettings are, by backend, the settings that hold the token of a session.
var sessionSettings = map[string][]string{
	"s3":      {"token", "assume_role_with_web_identity.web_identity_token"},
	"gcs":     {"access_token"},
	"azurerm": {"oidc_token", "oidc_request_token"},
}

// Expiring returns the settings whose tokens will expire. It leaves out a token
// that has expired already, since a backend that works with it does not use it.
func (b Backend) Expiring() []saved.Token {
	var tokens []saved.Token
	for _, name := range slices.Sorted(maps.Keys(b.settings)) {
		expiry := ClaimsOf(b.settings[name]).Expiry
		isSession := b.settings[name] != "" && slices.Contains(sessionSettings[b.backendType], name)
		if expiry.After(time.Now()) || expiry.IsZero() && isSession {
			tokens = append(tokens, saved.Token{Setting: "backend_config." + name, Expiry: expiry})
		}
	}
	return tokens
}

// ShortLived names the settings of those tokens that will have expired within a day.
func ShortLived(tokens []saved.Token) []string {
	var settings []string
	for _, token := range tokens {
		if token.Expiry.IsZero() || isSoon(token.Expiry) {
			settings = append(settings, token.Setting)
		}
	}
	return settings
}
