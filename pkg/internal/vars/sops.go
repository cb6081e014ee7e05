package vars

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"terraform-resource/internal/lazy"
)

var errEncrypted = errors.New("the file is encrypted by SOPS; decrypt it in a task with `sops -d`, and give the put that task's output instead")

// sopsCiphertext starts every value that SOPS has encrypted.
const sopsCiphertext = "ENC[AES256_GCM,data:"

// sopsFlatMAC matches the checksum that SOPS adds to a dotenv or an INI file.
var sopsFlatMAC = lazy.Regexp(`(^|[\r\n])(sops_)?mac *= *ENC\[`)

// isEncrypted reports whether text is a file that SOPS has encrypted, or one
// value cut from such a file. A plain file that only embeds one is not.
func isEncrypted(text string) bool {
	if !strings.Contains(text, sopsCiphertext) {
		return false
	}
	if strings.HasPrefix(text, sopsCiphertext) || sopsFlatMAC().MatchString(text) {
		return true
	}
	// YAML and JSON get a key `sops` at the top. SOPS wraps any other format, such as .tfvars, in JSON with that key.
	var file struct{ SOPS struct{ MAC string } }
	_ = yaml.Unmarshal([]byte(text), &file) // any other text leaves MAC empty
	return strings.HasPrefix(file.SOPS.MAC, sopsCiphertext)
}
