package backends

import (
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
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

func (p *pipeline) encrypted(workspace string) {
	p.t.Helper()
	if state, _ := p.stored(workspace); !strings.Contains(string(state), `"encrypted_data"`) || strings.Contains(string(state), "outputs") {
		p.t.Fatalf("%s is stored as %.200s", workspace, state)
	}
}

func TestEncryptionFromEnv(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	// Terraform is the default engine here, and would ignore the variable.
	p.Use(testenv.Terraform, testenv.OpenTofu)
	p.Source["env_name"], p.Source["env"] = "staging", Map{"TF_ENCRYPTION": encryption(`"` + passphrase + `"`)}
	planned := p.put(Map{"plan_only": true})
	p.encrypted("staging-plan")
	p.gets(planned, "plan.txt", "hello")
	version := p.put(Map{"plan_run": true})
	p.encrypted("staging")
	p.Runs()
	if log := p.checks(version).Log; !strings.Contains(log, throughEngine+"state encryption is configured") {
		t.Errorf("the log says:\n%s", log)
	}
	p.ran("init", "workspace list", "state pull")

	p.Source["env"] = Map{"TF_ENCRYPTION": encryption(`"canary-another-passphrase"`)}
	p.refused(p.Check(version), `is encrypted`)
}

func TestTerraformIsSaidToIgnoreEncryption(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Source["engine"], p.Source["env"] = "terraform", Map{"TF_ENCRYPTION": encryption(`"` + passphrase + `"`)}
	if log := p.checks().Log; !strings.Contains(log, "Terraform ignores TF_ENCRYPTION") {
		t.Errorf("the log says:\n%s", log)
	}
}

func TestTerraformAloneExplainsAnEncryptedState(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.store("default", encryptedState)
	p.putFails(Map{"env_name": "default"}, `is encrypted, which only OpenTofu can read`)
}

func TestEncryptionInTheModule(t *testing.T) {
	t.Parallel()
	inModule := func(t *testing.T, passphrase string) *pipeline {
		t.Parallel()
		p := on(t, "s3", testenv.OpenTofu)
		p.Source["env_name"] = "staging"
		p.write("repo/encryption.tf", "terraform {\n encryption {"+encryption(passphrase)+"}\n}\n")
		return p
	}
	t.Run("literal", func(t *testing.T) {
		p := inModule(t, `"a-passphrase-in-the-module"`)
		version := p.put(nil)
		p.encrypted("staging")
		const explained = `(?s)is encrypted.*TF_ENCRYPTION.*Check and get cannot see`
		p.refused(p.Check(resource.Version{}), explained)
		p.refused(p.Get(version, nil, t.TempDir()), explained)
		p.put(Map{"action": "destroy"})
		p.holds("staging", false)
	})
	t.Run("variable and saved plan", func(t *testing.T) {
		p := inModule(t, "local.passphrase")
		p.write("repo/key.tf", "variable \"passphrase\" {\n sensitive = true\n}\nlocals {\n passphrase = var.passphrase\n}\n")
		p.Source["vars"] = Map{"passphrase": passphrase}
		p.put(Map{"plan_only": true})
		p.encrypted("staging-plan")
		version := p.put(Map{"plan_run": true})
		p.encrypted("staging")
		p.holds("staging-plan", false)
		p.Source["env"] = Map{"TF_ENCRYPTION": encryption(`"` + passphrase + `"`)}
		p.gets(version, "metadata", "hello")
	})
}
