package credentials

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"terraform-resource/internal/lazy"
	"terraform-resource/pkg/internal/diagnose"
)

// privateBlock ignores line structure, which YAML and secret stores rarely keep.
var privateBlock = lazy.Regexp(`(?s)-----BEGIN ([A-Z ]*PRIVATE KEY)-----(.*?)-----END [A-Z ]*PRIVATE KEY-----`)

const wholeKey = "Set `private_key` to the whole text of the private key file, from its BEGIN line to its END line."

// newKeyring loads every private key in text. The parser's own errors are
// dropped, because they may quote what it read.
func newKeyring(text string) (agent.Agent, error) {
	text = strings.NewReplacer(`\r`, "", `\n`, "\n").Replace(text)
	blocks := privateBlock().FindAllStringSubmatch(text, -1)
	if len(blocks) == 0 || len(blocks) < strings.Count(text, "PRIVATE KEY-----")-len(blocks) {
		return nil, notAKey(text)
	}
	damaged := &diagnose.Problem{
		Summary: "`private_key` is damaged, or is not an RSA, ECDSA or Ed25519 key",
		Advice:  wholeKey,
	}
	keyring := agent.NewKeyring()
	for _, block := range blocks {
		label, body := block[1], block[2]
		if strings.Contains(label, "ENCRYPTED") || strings.Contains(body, ",ENCRYPTED") {
			return nil, needsPassphrase()
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		if err != nil {
			return nil, damaged
		}
		key, err := ssh.ParseRawPrivateKey(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
			return nil, needsPassphrase()
		}
		if err != nil || keyring.Add(agent.AddedKey{PrivateKey: key, Comment: "private_key"}) != nil {
			return nil, damaged
		}
	}
	return keyring, nil
}

func needsPassphrase() error {
	return &diagnose.Problem{
		Summary: "`private_key` is protected by a passphrase",
		Advice:  "Use a key without one: `ssh-keygen -p -N '' -f FILE` removes it from a copy of the key.",
	}
}

func notAKey(text string) error {
	_, _, _, _, notPublic := ssh.ParseAuthorizedKey([]byte(text))
	switch {
	case strings.Contains(text, "PRIVATE KEY-----"):
		return &diagnose.Problem{Summary: "`private_key` is cut short", Advice: wholeKey}
	case notPublic == nil || strings.Contains(text, "PUBLIC KEY"):
		return &diagnose.Problem{Summary: "`private_key` holds a public key", Advice: wholeKey}
	case strings.Contains(text, "PuTTY-User-Key-File"):
		return &diagnose.Problem{
			Summary: "`private_key` is in PuTTY's format",
			Advice:  "Convert it with `puttygen KEY.ppk -O private-openssh -o KEY`.",
		}
	}
	return &diagnose.Problem{Summary: "`private_key` holds no private key", Advice: wholeKey + " A file name will not do."}
}
