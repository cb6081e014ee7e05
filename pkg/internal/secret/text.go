package secret

import (
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"

	"terraform-resource/internal/lazy"
)

var (
	// urlUser matches what follows "://". A careless password may hold an @, and so may the rest of the URL.
	urlUser = lazy.Regexp(`^([^\s/:@]*)(?::(\S*))?@`)
	// containerScheme is that of Azure's URLs, which have a container in the place of the user.
	containerScheme = lazy.Regexp(`(?i)(abfs|wasb)s?$`)
	// portAndPath is what looks like a password in oci://host:5000/image@sha256.
	portAndPath    = lazy.Regexp(`^\d+/`)
	queryParameter = lazy.Regexp(`[?&]([\w.-]+)=([^\s&#"']+)`)
	// A query also has a signed URL's signature, and Google's plain `key`, which is no path.
	queryOnlySecret = lazy.Regexp(`(?i)^[?&](([\w-]*[-_])?(sig|signature|sas|authorization|(subscription|auth|app|application)[-_]?key)=|key=[\w-]+$)`)
	// assignment is looser. It also finds secret_key=x in a flag, and passphrase = "x" in HCL.
	assignment = lazy.Regexp(`(?i)(passw\w*|passphrase|pwd|secret\w*|token|sig|signature|\w*key)"?\s*[=:]\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s&;"']+))`)
)

// shortestToken tells a token that stands in the place of a URL's user from a user's name.
const shortestToken = 20

// inURLs returns the passwords and tokens in the URLs of a text.
func inURLs(text string) []string {
	if !strings.Contains(text, "://") {
		return nil
	}
	var found []string
	parts := strings.Split(text, "://")
	for i, part := range parts[1:] {
		found = append(found, inLogin(parts[i], part)...)
	}
	for _, match := range queryParameter().FindAllStringSubmatch(text, -1) {
		if Variable(match[1]) || queryOnlySecret().MatchString(match[0]) {
			found = append(found, match[2])
		}
	}
	return withUnescaped(found)
}

// inLogin returns the secrets in one URL's login, given the text before and after its "://".
func inLogin(before, after string) []string {
	match := urlUser().FindStringSubmatch(after)
	if match == nil {
		return nil
	}
	user, password := match[1], match[2]
	var found []string
	userIsToken := password == "" || password == "x-oauth-basic"
	if userIsToken && len(user) >= shortestToken && !containerScheme().MatchString(before) {
		found = append(found, user)
	}
	if password != "" && !portAndPath().MatchString(password) {
		shortest, _, _ := strings.Cut(password, "@")
		found = append(found, password, BasicAuth(user, password), shortest, BasicAuth(user, shortest))
	}
	return found
}

// InSetting returns the secrets in one entry of `env` or `backend_config`, whose value is decoded JSON.
// Its text may also be a connection string, a command line or HCL.
func InSetting(name string, value any) []string {
	found := Naming(Setting).In(name, value)
	text, _ := value.(string)
	if _, password, isLogin := strings.Cut(text, ":"); isLogin && strings.HasSuffix(strings.ToLower(name), "auth") {
		found = append(found, password)
	}
	if document(text) != nil {
		return found
	}
	var assigned []string
	for _, match := range assignment().FindAllStringSubmatch(text, -1) {
		// A plain "key" without quotes is the state's path in a -backend-config flag.
		if name, bare := match[1], match[4]; bare == "" || name != "key" {
			assigned = append(assigned, match[2]+match[3]+bare)
		}
	}
	return append(found, withUnescaped(assigned)...)
}

// withUnescaped adds what each secret becomes once a program has read it from a URL or from quotes.
func withUnescaped(secrets []string) []string {
	for _, secret := range secrets {
		if plain, err := url.PathUnescape(secret); err == nil && plain != secret {
			secrets = append(secrets, plain)
		}
		if plain, err := strconv.Unquote(`"` + secret + `"`); err == nil && plain != secret {
			secrets = append(secrets, plain)
		}
	}
	return secrets
}

// BasicAuth returns a login as it appears in an HTTP header.
func BasicAuth(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
