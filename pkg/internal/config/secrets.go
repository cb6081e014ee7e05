package config

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/state"
)

var (
	secretName = lazy.Regexp(`(?i)secret|passw|passphrase|token|credential|(^|_)(auth|pass|pwd|pat|sas|jwt|dsn|authorization|headers|conn_str|connection_string)($|_)|` +
		`(access|private|api|account|client|customer|encryption|license|master|signing|ssh|app|application)_?key|keyfile_json|client_certificate$|^[A-Z0-9_]+_(?-i:KEY)$`)
	// publicName overrules it: these name a secret, or a place, without being one.
	publicName = lazy.Regexp(`(?i)_(files?|path|dir|sock|url|uri|name|arn|suffix|type|method|endpoint)$|^skip_|^(OLD)?PWD$|kms_`)
	fileName   = lazy.Regexp(`^[\w./~-]+\.(json|pem|key|p12|pfx|ya?ml)$`)

	urlUser = lazy.Regexp(`[a-zA-Z][a-zA-Z0-9+.-]*://([^\s/:@]*)(?::(\S*))?@`)
	// assignment finds password=x in a connection string or a query, and passphrase = "x" in HCL.
	assignment = lazy.Regexp(`(?i)(passw\w*|passphrase|pwd|secret\w*|token|sig|signature|\w*key)"?\s*[=:]\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s&;"']+))`)
)

func (s *Settings) secrets() []string {
	all := []string{s.PrivateKey, s.PlanEncryptionKey}
	for _, b := range []*Bucket{s.Storage, s.MigratedFromStorage} {
		if b != nil {
			all = append(append(all, b.AccessKeyID, b.SecretAccessKey), embedded(b.Endpoint)...)
		}
	}
	for _, c := range s.GitCredentials {
		all = append(all, c.Password, basicAuth(c.Username, c.Password))
	}
	for _, token := range s.RegistryTokens {
		all = append(all, token)
	}
	all = append(append(all, embedded(s.EngineMirror)...), embedded(s.ProviderMirror)...)
	for name, raw := range s.BackendConfig {
		all = append(all, secretsIn(name, decoded(string(raw)))...)
	}
	if user, ok := decoded(string(s.BackendConfig["username"])).(string); ok {
		if password, ok := decoded(string(s.BackendConfig["password"])).(string); ok {
			all = append(all, basicAuth(user, password))
		}
	}
	return append(all, EnvSecrets(environ.Of(s.Env))...)
}

// EnvSecrets returns what looks like a credential in environment variables.
func EnvSecrets(env environ.Environ) []string {
	var all []string
	for name, value := range env.All() {
		all = append(all, secretsIn(name, value)...)
	}
	return all
}

func decoded(text string) any {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

func secretsIn(name string, value any) []string {
	secret := secretName().MatchString(name) && !publicName().MatchString(name)
	var all []string
	switch value := value.(type) {
	case json.Number:
		return secretsIn(name, string(value))
	case string:
		if secret && !fileName().MatchString(value) {
			all = append(all, value)
			if _, password, ok := strings.Cut(value, ":"); ok && strings.HasSuffix(strings.ToLower(name), "auth") {
				all = append(all, password)
			}
		}
		// A key file holds its project and e-mail address too, and plans are full of those.
		if document, ok := decoded(value).(map[string]any); ok {
			return append(all, secretsIn("", document)...)
		}
		all = append(all, embedded(value)...)
	case []any:
		for _, item := range value {
			all = append(all, secretsIn(name, item)...)
		}
	case map[string]any:
		if secret {
			return state.Strings(value)
		}
		for inner, item := range value {
			all = append(all, secretsIn(inner, item)...)
		}
	}
	return all
}

// embedded returns the credentials inside URLs, connection strings and HCL.
func embedded(text string) []string {
	var found []string
	for _, match := range urlUser().FindAllStringSubmatch(text, -1) {
		if user, password := match[1], match[2]; password != "" {
			found = append(found, password, basicAuth(user, password))
		} else if len(user) >= 20 { // a token in the place of a user
			found = append(found, user)
		}
	}
	for _, match := range assignment().FindAllStringSubmatch(text, -1) {
		// A plain "key" without quotes is the state's path in a -backend-config flag.
		if name, bare := match[1], match[4]; bare == "" || name != "key" {
			found = append(found, match[2]+match[3]+bare)
		}
	}
	for _, secret := range found {
		if plain, err := url.PathUnescape(secret); err == nil && plain != secret {
			found = append(found, plain)
		}
		if plain, err := strconv.Unquote(`"` + secret + `"`); err == nil && plain != secret {
			found = append(found, plain)
		}
	}
	return found
}

func basicAuth(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
