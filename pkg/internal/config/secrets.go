package config

import (
	"strings"

	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/secret"
)

// Secrets returns the credentials in source and params, also those that params replaces.
func (d Decoded) Secrets() []string { return append(d.credentials(), d.source.credentials()...) }

func (s Settings) credentials() []string {
	all := []string{s.PrivateKey, s.PlanEncryptionKey, s.OIDC.Token}
	urls := []string{s.EngineMirror, s.ProviderMirror}
	for _, b := range []*Bucket{s.Storage, s.MigratedFromStorage} {
		if b != nil {
			all = append(all, b.AccessKeyID, b.SecretAccessKey)
			urls = append(urls, b.Endpoint)
		}
	}
	for _, url := range urls {
		all = append(all, secret.InSetting("", url)...)
	}
	for _, c := range s.GitCredentials {
		all = append(all, c.Password, secret.BasicAuth(c.Username, c.Password))
	}
	for _, token := range s.RegistryTokens {
		all = append(all, token)
	}
	for _, content := range s.EnvFiles {
		all = append(all, secret.InFile(content)...)
	}
	all = append(all, s.BackendSecrets()...)
	all = append(all, s.PlanBackend().BackendSecrets()...)
	return append(all, EnvSecrets(environ.Of(s.Env))...)
}

// BackendSecrets returns the credentials among the backend's settings.
func (s State) BackendSecrets() []string {
	var all []string
	for name, raw := range s.BackendConfig {
		all = append(all, secret.InSetting(name, secret.Decode(string(raw)))...)
	}
	user, _ := secret.Decode(string(s.BackendConfig["username"])).(string)
	if password, isSet := secret.Decode(string(s.BackendConfig["password"])).(string); isSet {
		all = append(all, secret.BasicAuth(user, password))
	}
	return all
}

// EnvSecrets returns what looks like a credential in an environment. It leaves
// out the module's variables, because their declarations have a say in that.
func EnvSecrets(env environ.Environ) []string {
	var all []string
	for name, value := range env.WithOnlyFlags("", nil).All() {
		if !strings.HasPrefix(name, "TF_VAR_") {
			all = append(all, secret.InSetting(name, value)...)
		}
	}
	for _, flag := range env.AllFlags().Without("var") {
		all = append(all, secret.InSetting("", flag.Value)...)
	}
	return all
}

// SecretsByName returns the secrets among the variables, for a step that has no module to ask.
func (d Decoded) SecretsByName(env environ.Environ) []string {
	var all []string
	for name, raw := range d.SourceVars {
		all = append(all, secret.Naming(secret.Variable).In(name, secret.Decode(string(raw)))...)
	}
	for name, text := range env.Variables() {
		all = append(all, secret.Naming(secret.Variable).In(name, text)...)
	}
	return all
}
