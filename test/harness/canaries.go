package harness

import (
	"crypto/ed25519"
	"encoding/pem"
	"maps"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// plantedKey is a private key. One of its lines stands for it in the search for leaks.
var plantedKey = sync.OnceValue(func() string {
	block, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "")
	if err != nil {
		panic(err)
	}
	return string(pem.EncodeToMemory(block))
})

func leaksKey(text string) bool { return strings.Contains(text, strings.Split(plantedKey(), "\n")[3]) }

// planted returns source with a secret in each secret-bearing key that the test
// has not set itself. The backend's and the bucket's credentials always are secrets.
func planted(source, params Map) Map {
	all := Map{
		"private_key":     plantedKey(),
		"git_credentials": []Map{{"host": "git.invalid", "username": "ci", "password": "canary-git-password"}},
		"registry_tokens": Map{"registry.invalid": "canary-registry-token"},
	}
	// With a saved plan, a key would change what the test is about.
	if params != nil && params["plan_only"] == nil && params["plan_run"] == nil {
		all["plan_encryption_key"] = "canary plan passphrase"
	}
	maps.Copy(all, source)
	env := Map{"PLANTED_API_TOKEN": "canary-env-token"}
	switch given := source["env"].(type) {
	case Map:
		maps.Copy(env, given)
	case map[string]string:
		for name, value := range given {
			env[name] = value
		}
	}
	all["env"] = env
	return all
}
