// Package secret is the one idea of which values are secrets. Package buildlog masks them.
package secret

import "terraform-resource/internal/lazy"

// Naming reports whether a name suggests that its value is a secret.
type Naming func(name string) bool

var (
	variableName = lazy.Regexp(`(?i)(passw(or)?d|passphrase|secret|token|credential|(^|[-_])(auth|pass|pwd|pat|jwt|dsn|conn_str|connection_string)|` +
		`(secret|access|private|api|account|client|encryption|license|master|signing|ssh)[-_]?key)s?$`)

	settingName = lazy.Regexp(`(?i)secret|passw|passphrase|token|credential|(^|_)(auth|pass|pwd|pat|sas|jwt|dsn|authorization|headers|conn_str|connection_string)($|_)|` +
		`(access|private|api|account|client|customer|encryption|license|master|signing|ssh|app|application)_?key|keyfile_json|client_certificate$|^[A-Z0-9_]+_(?-i:KEY)$`)
	// These name a secret, or a place, without being one.
	pointerName = lazy.Regexp(`(?i)_(files?|path|dir|sock|url|uri|name|arn|suffix|type|method|endpoint)$|^skip_|^(OLD)?PWD$|kms_`)
)

// Variable is the naming of a module's variables. Reviewers must see their
// values, so only a name that ends in a secret word counts: db_password, but not token_audience.
func Variable(name string) bool { return variableName().MatchString(name) }

// Setting is the naming of `env` and `backend_config`. Vendors choose these
// names and put the secret word anywhere, as in TF_TOKEN_app_terraform_io.
func Setting(name string) bool {
	return settingName().MatchString(name) && !pointerName().MatchString(name)
}
