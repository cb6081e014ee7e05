package module

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/plan/plantest"
	"terraform-resource/pkg/internal/saved" //nolint:depguard // only this test has an encrypted plan to show it
)

func offline(t *testing.T) []string {
	return environ.Of(testenv.Offline(t)).Set("TF_INPUT", "0").List()
}

func TestOurBackendWins(t *testing.T) {
	plantest.Each(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		const incomplete = "terraform {\n backend \"http\" {}\n}"
		theirs := []string{incomplete}
		if engine != testenv.Terraform013 {
			theirs = append(theirs, "terraform {\n cloud {\n hostname = \"127.0.0.1:1\"\n}\n}")
		}
		for _, block := range theirs {
			dir := fileMap{"main.tf": block, "override.tf": incomplete, "zzz_override.tf": block}.Write(t, t.TempDir())
			undo, err := load(dir, Dialect(engine.Kind)).SetBackend("terraform {\n backend \"local\" {}\n}", "local")
			assert.Must(t, err)
			engine.Run(t, dir, offline(t), "init")
			if state := plantest.Read(t, dir, ".terraform/terraform.tfstate"); !bytes.Contains(state, []byte(`"type": "local"`)) {
				t.Errorf("backend: %s", state)
			}
			assert.Equal(t, len(Files(dir, Terraform)), 3)
			undo()
			left, _ := filepath.Glob(filepath.Join(dir, "*.tf"))
			assert.Equal(t, len(left), 3)
		}
	})
}

func TestOurCloudBlockWins(t *testing.T) {
	plantest.Each(t, testenv.Supported[1:], func(t *testing.T, engine testenv.Engine) {
		const theirs = "terraform {\n backend \"local\" {}\n}"
		dir := fileMap{"main.tf": theirs, "zzz_override.tf": theirs}.Write(t, t.TempDir())
		_, err := load(dir, Dialect(engine.Kind)).SetBackend(`terraform {
		  cloud {
		    hostname     = "127.0.0.1:1"
		    organization = "o"
		    workspaces { name = "w" }
		  }
		}`, "cloud")
		assert.Must(t, err)
		_, err = engine.Try(t.Context(), t, dir, offline(t), "init", "-no-color")
		assert.Mentions(t, err, "https://127.0.0.1:1/.well-known/terraform.json")
	})
}

func TestEncryptionCarriesOverToAnotherDirectory(t *testing.T) {
	t.Parallel()
	const common = `
		variable "key" {
		  type = string
		  validation {
		    condition     = var.key != local.unrelated
		    error_message = "Unused."
		  }
		}
		variable "unrelated" { default = 1 }
		locals {
		  unrelated  = "x"
		  passphrase = "${var.key}${file("salt.txt")}${local.more}"
		  more       = <<-EOT
		    ${file("${path.module}/salt.txt")}
		  EOT
		}
		output "o" { value = "readable" }
	`
	for name, settings := range map[string]fileMap{
		"native": {
			"encryption.tf": `terraform {
			  encryption {
			    key_provider "pbkdf2" "k" {
			      passphrase = "replaced by the override"
			      iterations = 200000
			    }
			    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
			    state { method = method.aes_gcm.m }
			    plan { method = method.aes_gcm.m }
			  }
			}`,
			"override.tofu": "terraform {\n encryption {\n key_provider \"pbkdf2\" \"k\" { passphrase = local.passphrase }\n}\n}",
		},
		"JSON": {"encryption.tf.json": `{"terraform": {"encryption": {
		  "key_provider": {"pbkdf2": {"k": {"passphrase": "${local.passphrase}", "iterations": 200000}}},
		  "method": {"aes_gcm": {"m": {"keys": "${key_provider.pbkdf2.k}"}}},
		  "state": {"method": "method.aes_gcm.m"}, "plan": {"method": "method.aes_gcm.m"}}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			const key = "-var=key=sixteen or more characters"
			dir := settings.Write(t, fileMap{"main.tf": common, "salt.txt": "salt"}.Write(t, t.TempDir()))
			testenv.OpenTofu.Run(t, dir, offline(t), "plan", key, "-out=plan")
			file := bytes.NewReader(plantest.Read(t, dir, "plan"))
			if _, _, ok := saved.Prior(file, file.Size()); ok {
				t.Error("Prior read an encrypted plan")
			}
			testenv.OpenTofu.Run(t, dir, offline(t), "apply", "-auto-approve", key)
			state := string(plantest.Read(t, dir, "terraform.tfstate"))
			assert.Equal(t, strings.Contains(state, "readable"), false)

			m := load(dir, OpenTofu)
			assert.Equal(t, m.EncryptionVariables(), []string{"key"})
			scratch := fileMap{"encryption.tf": string(m.Encryption()), "terraform.tfstate": state}.Write(t, t.TempDir())
			assert.Equal(t, strings.Contains(testenv.OpenTofu.Run(t, scratch, offline(t), "state", "pull", key), "readable"), true)
		})
	}
}
