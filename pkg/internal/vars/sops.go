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
	// The library would take hundreds of megabytes for a text past the limits, and as a var file that is refused anyway.
	if !strings.Contains(text, "sops") || checkYAMLLimits(text) != nil {
		return false
	}
	// YAML and JSON get a key `sops` at the top. SOPS wraps any other format, such as .tfvars, in JSON with that key.
	// Decoding into a struct would compare every key of the file with every other.
	var document yaml.Node
	_ = yaml.Unmarshal([]byte(text), &document) // any other text leaves it empty
	if len(document.Content) == 0 {
		return false
	}
	mac := member(member(document.Content[0], "sops"), "mac")
	return strings.HasPrefix(mac.Value, sopsCiphertext)
}

// member returns the value of a key in a map, or an empty node.
func member(y *yaml.Node, key string) *yaml.Node {
	for i := 0; y.Kind == yaml.MappingNode && i < len(y.Content); i += 2 {
		if y.Content[i].Value == key {
			return y.Content[i+1]
		}
	}
	return &yaml.Node{}
}
