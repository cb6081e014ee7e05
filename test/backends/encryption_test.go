package backends

import (
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

const passphrase = "canary-passphrase-of-some-length"

// encryption derives its key as cheaply as OpenTofu allows.
func encryption(passphrase string) string {
	return `
key_provider "pbkdf2" "main" {
  passphrase    = ` + passphrase + `
  iterations    = 200000
  hash_function = "sha256"
}
method "aes_gcm" "main" {
  keys = key_provider.pbkdf2.main
}
state {
  method = method.aes_gcm.main
}
plan {
  method = method.aes_gcm.main
}
`
}

func storedEncrypted(p *harness.Resource, workspace string) {
	p.T.Helper()
	if state, _ := p.Stored(workspace); !strings.Contains(string(state), `"encrypted_data"`) || strings.Contains(string(state), "outputs") {
		p.T.Fatalf("%s is stored as %.200s", workspace, state)
	}
}

func TestEncryptionFromEnv(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	// Terraform is the default engine here, and would ignore the variable.
	p.Use(testenv.Terraform, testenv.OpenTofu)
	p.Source["env_name"], p.Source["env"] = "staging", Map{"TF_ENCRYPTION": encryption(`"` + passphrase + `"`)}
	planned := p.MustPut(Map{"plan_only": true}).Version
	storedEncrypted(p, "staging-plan")
	p.MustGet(planned).Wrote("plan.txt", "hello")
	version := p.MustPut(Map{"plan_run": true}).Version
	storedEncrypted(p, "staging")
	p.Runs()
	answers(p, version, version).Logs(throughEngine + "state encryption is configured")
	p.Ran("init", "workspace list", "state pull")

	p.Source["env"] = Map{"TF_ENCRYPTION": encryption(`"canary-another-passphrase"`)}
	p.Check(version).Fails(`is encrypted`)
}

func TestTerraformIsSaidToIgnoreEncryption(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Source["engine"], p.Source["env"] = "terraform", Map{"TF_ENCRYPTION": encryption(`"` + passphrase + `"`)}
	p.MustCheck().Logs("Terraform ignores TF_ENCRYPTION")
}

func TestTerraformAloneExplainsAnEncryptedState(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Store("default", encryptedState)
	p.Put(Map{"env_name": "default"}).Fails(`is encrypted, which only OpenTofu can read`)
}

func TestEncryptionInTheModule(t *testing.T) {
	t.Parallel()
	inModule := func(t *testing.T, passphrase string) *harness.Resource {
		t.Parallel()
		p := on(t, "s3", testenv.OpenTofu)
		p.Source["env_name"] = "staging"
		p.Write("repo/encryption.tf", "terraform {\n encryption {"+encryption(passphrase)+"}\n}\n")
		return p
	}
	t.Run("literal", func(t *testing.T) {
		p := inModule(t, `"a-passphrase-in-the-module"`)
		version := p.MustPut(nil).Version
		storedEncrypted(p, "staging")
		const explained = `(?s)is encrypted.*TF_ENCRYPTION.*Check and get cannot see`
		p.Check(resource.Version{}).Fails(explained)
		p.Get(version, nil, t.TempDir()).Fails(explained)
		p.MustPut(Map{"action": "destroy"})
		p.Lacks("staging")
	})
	t.Run("variable and saved plan", func(t *testing.T) {
		p := inModule(t, "local.passphrase")
		p.Write("repo/key.tf", "variable \"passphrase\" {\n sensitive = true\n}\nlocals {\n passphrase = var.passphrase\n}\n")
		p.Source["vars"] = Map{"passphrase": passphrase}
		p.MustPut(Map{"plan_only": true})
		storedEncrypted(p, "staging-plan")
		version := p.MustPut(Map{"plan_run": true}).Version
		storedEncrypted(p, "staging")
		p.Lacks("staging-plan")
		p.Source["env"] = Map{"TF_ENCRYPTION": encryption(`"` + passphrase + `"`)}
		p.MustGet(version).Wrote("metadata", "hello")
	})
}
