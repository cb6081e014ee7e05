package module

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/plan"
	"terraform-resource/pkg/internal/plan/plantest"
	"terraform-resource/pkg/internal/saved"
)

func TestOurBackendWins(t *testing.T) {
	plantest.Each(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		const incomplete = "terraform {\n backend \"http\" {}\n}"
		theirs := []string{incomplete}
		if engine != testenv.Terraform013 {
			theirs = append(theirs, "terraform {\n cloud {\n hostname = \"127.0.0.1:1\"\n}\n}")
		}
		for _, block := range theirs {
			dir := files{"main.tf": block, "override.tf": incomplete, "zzz_override.tf": block}.Write(t, t.TempDir())
			undo, err := Load(dir, engine == testenv.OpenTofu).SetBackend("terraform {\n backend \"local\" {}\n}", "local")
			must(t, err)
			plantest.Run(t, engine, dir, "init")
			if state := plantest.Read(t, dir, ".terraform/terraform.tfstate"); !bytes.Contains(state, []byte(`"type": "local"`)) {
				t.Errorf("backend: %s", state)
			}
			equal(t, len(configurationFiles(dir, false)), 3)
			undo()
			left, _ := filepath.Glob(filepath.Join(dir, "*.tf"))
			equal(t, len(left), 3)
		}
	})
}

func TestOurCloudBlockWins(t *testing.T) {
	plantest.Each(t, testenv.Supported[1:], func(t *testing.T, engine testenv.Engine) {
		const theirs = "terraform {\n backend \"local\" {}\n}"
		dir := files{"main.tf": theirs, "zzz_override.tf": theirs}.Write(t, t.TempDir())
		_, err := Load(dir, engine == testenv.OpenTofu).SetBackend(`terraform {
		  cloud {
		    hostname     = "127.0.0.1:1"
		    organization = "o"
		    workspaces { name = "w" }
		  }
		}`, "cloud")
		must(t, err)
		_, err = plantest.Try(t, engine, dir, "init", "-no-color")
		mentions(t, err, "https://127.0.0.1:1/.well-known/terraform.json")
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
	for name, settings := range map[string]files{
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
			dir := settings.Write(t, files{"main.tf": common, "salt.txt": "salt"}.Write(t, t.TempDir()))
			plantest.Run(t, testenv.OpenTofu, dir, "plan", key, "-out=plan")
			file := bytes.NewReader(plantest.Read(t, dir, "plan"))
			if _, _, ok := saved.Prior(file, file.Size()); ok {
				t.Error("Prior read an encrypted plan")
			}
			plantest.Run(t, testenv.OpenTofu, dir, "apply", "-auto-approve", key)
			state := string(plantest.Read(t, dir, "terraform.tfstate"))
			equal(t, strings.Contains(state, "readable"), false)

			m := Load(dir, true)
			equal(t, m.EarlyVariables(), []string{"key"})
			scratch := files{"encryption.tf": string(m.Encryption()), "terraform.tfstate": state}.Write(t, t.TempDir())
			equal(t, bytes.Contains(plantest.Run(t, testenv.OpenTofu, scratch, "state", "pull", key), []byte("readable")), true)
		})
	}
}

func TestPlanAppliesInAFreshDirectory(t *testing.T) {
	const archive = `
		variable "source_file" {}
		data "archive_file" "a" {
		  type        = "zip"
		  output_path = "%s"
		  source {
		    filename = "f"
		    content  = file(var.source_file)
		  }
		}
		resource "null_resource" "r" {
		  triggers = { sum = filemd5(data.archive_file.a.output_path) }
		  provisioner "local-exec" { command = "test -s ${data.archive_file.a.output_path}" }
		}
	`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		packed := zip.NewWriter(w)
		_ = packed.AddFS(fstest.MapFS{"main.tf": {Data: fmt.Appendf(nil, archive, "${path.module}/inner.zip"), Mode: 0o644}})
		_ = packed.Close()
	}))
	t.Cleanup(server.Close)
	source := files{
		"repo/tf/code.js": "1", "repo/tf/inner.js": "2", "repo/tf/README.md": "",
		"repo/tf/main.tf": fmt.Sprintf(archive+"module \"m\" {\n source = %q\n source_file = \"inner.js\"\n}", "../../out/app.zip", server.URL+"/m.zip"),
	}

	plantest.Each(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		build := source.Write(t, t.TempDir())
		dir := filepath.Join(build, "repo/tf")
		m := Load(dir, engine == testenv.OpenTofu)
		plantest.Run(t, engine, dir, "init")
		w, err := m.Watch(build)
		must(t, err)
		file, planJSON := plantest.Plan(t, engine, dir, "-var=source_file=code.js")
		summary, err := plan.Summarize(bytes.NewReader(planJSON))
		must(t, err)
		in := finish(t, w, summary)
		var names []string
		for _, f := range append(in.Files, in.Generated...) {
			names = append(names, f.Path)
		}
		equal(t, names, []string{"repo/tf/code.js", "repo/tf/inner.js", "repo/tf/main.tf", "out/app.zip", "repo/tf/.terraform/modules/m/inner.zip"})

		build = files{"repo/tf/inner.js": "edited", "repo/tf/README.md": "edited", "plan": string(file)}.Write(t, source.Write(t, t.TempDir()))
		dir = filepath.Join(build, "repo/tf")
		found := changes(t, build, dir, in)
		equal(t, found, []Change{{Path: "repo/tf/inner.js", Kind: Changed}})
		must(t, RestoreInputs(build, in, found))
		must(t, RestoreGenerated(build, dir, in))
		plantest.Run(t, engine, dir, "init")
		must(t, RestoreGenerated(build, dir, in))
		plantest.Run(t, engine, dir, "apply", filepath.Join(build, "plan"))
	})
}
