package module

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/plan/plantest"
)

type fileMap = plantest.Files

func load(dir string, dialect Dialect) *Module {
	return Load(dir, environ.Environ{}.DataDir(dir), dialect)
}

func TestWhichFilesAreLoaded(t *testing.T) {
	dir := fileMap{
		"a_override.tf": "", "b.tf": "", "b.tofu": "", "b.tf.json": "", "c.tofu.json": "", "override.tofu": "",
		".hidden.tf": "", "backup.tf~": "", "directory.tf/x.tf": "", "terraform.tfvars": "", backendFile: "", importsFile: "",
	}.Write(t, t.TempDir())
	assert.Equal(t, Files(dir, Terraform), []string{"b.tf", "b.tf.json", "a_override.tf"})
	assert.Equal(t, Files(dir, OpenTofu), []string{"b.tf.json", "b.tofu", "c.tofu.json", "a_override.tf", "override.tofu"})
	assert.Equal(t, OwnFiles(dir, Terraform), []string{"b.tf", "b.tf.json"})
	assert.Equal(t, UnreadByTerraform(dir), []string{"c.tofu.json"})
}

func TestEncryptionOverrides(t *testing.T) {
	settings := func(state string) string { return "terraform {\n encryption {\n state {\n" + state + "\n}\n}\n}\n" }
	m := load(fileMap{
		"main.tf":     settings("enforced = true\n method = method.a.old\n fallback {\n method = method.a.older\n fallback {}\n}"),
		"override.tf": settings("enforced = false\n method = method.a.new\n fallback { method = method.a.old }"),
	}.Write(t, t.TempDir()), OpenTofu)
	assert.Equal(t, strings.Join(strings.Fields(string(m.Encryption())), " "),
		"terraform { encryption { state { enforced = true method = method.a.new fallback { method = method.a.old } } } } locals { }")
}

func TestRequirements(t *testing.T) {
	dir := filepath.Join(fileMap{
		"root/versions.tf": `terraform {
		  required_version = ">= 1.0"
		  required_providers {
		    dns = { source = "acme/dns", configuration_aliases = [dns.west] }
		    aws = "~> 3.0"
		    old = { source = "acme/old" }
		  }
		}`,
		"root/versions.tofu":   `terraform { required_version = ">= 1.8" }`,
		"root/main.tf":         `module "a" { source = "../child" }` + "\n" + `module "b" { source = "./absent" }`,
		"root/a_override.tf":   "terraform {\n required_providers {\n old = { source = \"acme/new\" }\n}\n}",
		"root/broken.tf":       `terraform { required_version = `,
		"root/.hidden.tf":      `terraform { required_version = "0.1" }`,
		"child/main.tf.json":   `{"terraform": [{"required_version": "< 2"}, {"required_providers": {"j": {"source": "acme/j"}}}], "module": {"up": {"source": "../root"}}}`,
		"child/override.tf":    `terraform { required_version = "< 3" }`,
		"child/broken.tf.json": `{"terraform": {"required_version": `,
	}.Write(t, t.TempDir()), "root")

	m := Load(dir, filepath.Join(dir, "data"), Terraform)
	assert.Equal(t, m.RequiredVersions(), []Constraint{{Text: ">= 1.0", File: "versions.tf"}, {Text: "< 3", File: "../child/override.tf"}})
	assert.Equal(t, load(dir, OpenTofu).RequiredVersions()[0], Constraint{Text: ">= 1.8", File: "versions.tofu"})
	assert.Equal(t, m.HasRemoteModules(), false)
	assert.Equal(t, load(dir, OpenTofu).Encryption(), nil)
	local := []Provider{{"dns", "acme/dns", "versions.tf"}, {"old", "acme/new", "a_override.tf"}, {"j", "acme/j", "../child/main.tf.json"}}
	assert.Equal(t, m.Providers(), local)

	fileMap{
		"data/modules/modules.json": `{"Modules": [{"Key": "", "Dir": "."}, {"Key": "r", "Dir": "data/modules/r"}]}`,
		"data/modules/r/main.tf":    "terraform {\n required_providers {\n r = { source = \"acme/r\" }\n}\n}",
		"remote.tf":                 `module "r" { source = "acme/r/aws" }`,
	}.Write(t, dir)
	assert.Equal(t, m.Providers(), append(local, Provider{"r", "acme/r", "data/modules/r/main.tf"}))
	assert.Equal(t, load(dir, Terraform).HasRemoteModules(), true)
	assert.Equal(t, load(filepath.Join(dir, "absent"), Terraform).Providers(), nil)
}

func TestLanguageBlocks(t *testing.T) {
	m := load(fileMap{
		"a.tf":      "language {\n compatible_with {\n opentofu = \">= 1.12\"\n other = \"2\"\n}\n}",
		"b.tf.json": `{"language": {"compatible_with": {"opentofu": "< 2"}}}`,
		"c.tofu":    "language { edition = tofu2024 }\nterraform { language = TF2021 }",
	}.Write(t, t.TempDir()), OpenTofu)
	assert.Equal(t, m.RequiredVersions(), []Constraint{
		{Text: ">= 1.12", File: "a.tf", Language: true}, {Text: "< 2", File: "b.tf.json", Language: true}, {File: "c.tofu", Language: true},
	})
}

func TestOverrides(t *testing.T) {
	build := fileMap{"src/main.tf": "", "src/m/x.tf": "", "extra/a_override.tf": "a", "extra/b.tf": "b", "extra/main.tf": ""}.Write(t, t.TempDir())
	count := func() int {
		entries, _ := os.ReadDir(filepath.Join(build, "src"))
		return len(entries)
	}
	undo, err := Overrides(build, filepath.Join(build, "src"), []string{"extra/a_override.tf", "src/main.tf"}, []Override{{"extra/b.tf", "src/m"}})
	assert.Must(t, err)
	assert.Equal(t, string(plantest.Read(t, build, "src/a_override.tf"))+string(plantest.Read(t, build, "src/m/b.tf")), "ab")
	undo()
	assert.Equal(t, count(), 2)

	_, err = Overrides(build, "src", []string{"extra/a_override.tf", "absent.tf", "extra", "extra/main.tf"}, []Override{{"extra/b.tf", "src/main.tf"}})
	assert.Mentions(t, err, "`override_files[1]`: absent.tf does not exist", "extra is a directory", "would replace src/main.tf", "`module_override_files[0].dst`")
	assert.Equal(t, errors.Is(err, fs.ErrNotExist), true)
	assert.Equal(t, count(), 2)
}
