package module

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"terraform-resource/pkg/internal/plan/plantest"
)

type files = plantest.Files

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want %q in: %v", part, err)
		}
	}
}

func TestRequirements(t *testing.T) {
	dir := filepath.Join(files{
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

	m := Load(dir, false)
	equal(t, m.RequiredVersions(), []Constraint{{">= 1.0", "versions.tf"}, {"< 3", "../child/override.tf"}})
	equal(t, Load(dir, true).RequiredVersions()[0], Constraint{">= 1.8", "versions.tofu"})
	equal(t, m.HasRemoteModules(), false)
	local := []Provider{{"dns", "acme/dns", "versions.tf"}, {"old", "acme/new", "a_override.tf"}, {"j", "acme/j", "../child/main.tf.json"}}
	equal(t, m.Providers(), local)

	files{
		"data/modules/modules.json": `{"Modules": [{"Key": "", "Dir": "."}, {"Key": "r", "Dir": "data/modules/r"}]}`,
		"data/modules/r/main.tf":    "terraform {\n required_providers {\n r = { source = \"acme/r\" }\n}\n}",
		"remote.tf":                 `module "r" { source = "acme/r/aws" }`,
	}.Write(t, dir)
	m.DataDir = "data"
	equal(t, m.Providers(), append(local, Provider{"r", "acme/r", "data/modules/r/main.tf"}))
	equal(t, Load(dir, false).HasRemoteModules(), true)
	equal(t, Load(filepath.Join(dir, "absent"), false).Providers(), nil)
}

func TestEarlyVariables(t *testing.T) {
	m := Load(files{
		"main.tf": `
			locals { ref = "v${var.release}" }
			module "a" {
			  source  = "acme/a/aws"
			  version = local.ref
			  size    = var.late
			}
			module "b" {
			  source = "./b"
			  origin = var.origin
			}`,
		"b/main.tf": `module "c" { source = var.origin }`,
	}.Write(t, t.TempDir()), true)
	equal(t, m.EarlyVariables(), []string{"origin", "release"})
	equal(t, m.Encryption(), nil)
}

func TestOverrides(t *testing.T) {
	build := files{"src/main.tf": "", "src/m/x.tf": "", "extra/a_override.tf": "a", "extra/b.tf": "b", "extra/main.tf": ""}.Write(t, t.TempDir())
	count := func() int {
		entries, _ := os.ReadDir(filepath.Join(build, "src"))
		return len(entries)
	}
	undo, err := Overrides(build, filepath.Join(build, "src"), []string{"extra/a_override.tf", "src/main.tf"}, []Override{{"extra/b.tf", "src/m"}})
	must(t, err)
	equal(t, string(plantest.Read(t, build, "src/a_override.tf"))+string(plantest.Read(t, build, "src/m/b.tf")), "ab")
	undo()
	equal(t, count(), 2)

	_, err = Overrides(build, "src", []string{"extra/a_override.tf", "absent.tf", "extra", "extra/main.tf"}, []Override{{"extra/b.tf", "src/main.tf"}})
	mentions(t, err, "`override_files[1]`: absent.tf does not exist", "extra is a directory", "would replace src/main.tf", "`module_override_files[0].dst`")
	equal(t, errors.Is(err, fs.ErrNotExist), true)
	equal(t, count(), 2)
}
