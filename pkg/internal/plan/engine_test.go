package plan

import (
	"bytes"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/plan/plantest"
)

var modern = []testenv.Engine{testenv.Terraform, testenv.OpenTofu}

func summarize(t *testing.T, planJSON []byte) Summary {
	t.Helper()
	s, err := Summarize(bytes.NewReader(planJSON))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestLifeOfAnEnvironment(t *testing.T) {
	plantest.Each(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		dir := plantest.Files{"main.tf": `
			variable "n" { default = 2 }
			resource "null_resource" "a" {
			  count    = var.n
			  triggers = { n = var.n }
			}
			data "null_data_source" "d" { inputs = { path = "out/app.zip" } }
			output "id" { value = null_resource.a[0].id }
			output "n" { value = var.n }
			output "same" { value = { a = ["x"] } }
			output "nothing" { value = null }
		`}.Write(t, t.TempDir())
		plantest.Run(t, engine, dir, "init")
		outputs := func(known ...string) []string {
			if engine == testenv.Terraform013 {
				known = nil
			}
			return append([]string{"id"}, known...)
		}

		_, planJSON := plantest.Plan(t, engine, dir)
		s := summarize(t, planJSON)
		assert.Equal(t, s.Create, []string{"null_resource.a[0]", "null_resource.a[1]"})
		assert.Equal(t, s.Outputs, outputs("n", "same"))
		assert.Equal(t, s.Paths, []string{"out/app.zip"})
		assert.Equal(t, string(s.Variables["n"]), "2")

		plantest.Run(t, engine, dir, "apply", "-auto-approve")
		_, planJSON = plantest.Plan(t, engine, dir)
		assert.Equal(t, summarize(t, planJSON).Counts(), "no changes")

		_, planJSON = plantest.Plan(t, engine, dir, "-var=n=1")
		s = summarize(t, planJSON)
		assert.Equal(t, s.Counts(), "1 to replace, 1 to delete")
		assert.Equal(t, s.Outputs, outputs("n"))

		_, planJSON = plantest.Plan(t, engine, dir, "-destroy")
		assert.Equal(t, summarize(t, planJSON).Counts(), "2 to delete")
	})
}

func TestCountsAgreeWithTheEngineOnImportsAndForgetting(t *testing.T) {
	plantest.Each(t, modern, func(t *testing.T, engine testenv.Engine) {
		dir := plantest.Files{"main.tf": `resource "terraform_data" "gone" {}`}.Write(t, t.TempDir())
		plantest.Run(t, engine, dir, "apply", "-auto-approve")
		plantest.Files{"main.tf": `
			resource "terraform_data" "found" {}
			import {
			  to = terraform_data.found
			  id = "x"
			}
			removed {
			  from = terraform_data.gone
			  lifecycle { destroy = false }
			}
		`}.Write(t, dir)
		_, planJSON := plantest.Plan(t, engine, dir)
		s := summarize(t, planJSON)
		assert.Equal(t, s.HasChanges, true)
		assert.Equal(t, s.Counts(), "1 to import, 1 to forget")

		applied := string(plantest.Run(t, engine, dir, "apply", "-auto-approve", "-no-color"))
		want := "1 imported, 0 added, 0 changed, 0 destroyed, 1 forgotten."
		if engine == testenv.Terraform { // which does not count what it forgets
			want = "1 imported, 0 added, 0 changed, 0 destroyed."
		}
		if !strings.Contains(applied, want) {
			t.Error(applied)
		}
	})
}

func TestMovesImportsAndDrift(t *testing.T) {
	plantest.Each(t, modern, func(t *testing.T, engine testenv.Engine) {
		const file = `
			resource "local_file" "f" {
			  filename = "f.txt"
			  content  = "x"
			}`
		dir := plantest.Files{"main.tf": file + `
			resource "terraform_data" "old" { triggers_replace = 1 }
			resource "terraform_data" "gone" {}
			resource "terraform_data" "edited" { input = 1 }
		`}.Write(t, t.TempDir())
		plantest.Run(t, engine, dir, "init")
		plantest.Run(t, engine, dir, "apply", "-auto-approve")
		_, planJSON := plantest.Plan(t, engine, dir, "-refresh-only")
		assert.Equal(t, summarize(t, planJSON).Counts(), "no changes")

		plantest.Files{"f.txt": "tampered"}.Write(t, dir)
		_, planJSON = plantest.Plan(t, engine, dir, "-refresh-only")
		assert.Equal(t, summarize(t, planJSON).Counts(), "1 to refresh")

		plantest.Files{"main.tf": file + `
			resource "terraform_data" "new" { triggers_replace = 2 }
			resource "terraform_data" "edited" { input = 2 }
			resource "terraform_data" "found" {}
			moved {
			  from = terraform_data.old
			  to   = terraform_data.new
			}
			removed {
			  from = terraform_data.gone
			  lifecycle { destroy = false }
			}
			import {
			  to = terraform_data.found
			  id = "x"
			}
		`}.Write(t, dir)
		_, planJSON = plantest.Plan(t, engine, dir)
		s := summarize(t, planJSON)
		assert.Equal(t, s.Counts(), "1 to create, 1 to update, 1 to replace, 1 to import, 1 to move, 1 to forget")
		assert.Equal(t, s.Drifted, []string{"local_file.f"})
		assert.Equal(t, s.DriftReport()[:4], []string{
			"Changes made outside:", "  local_file.f was deleted; an apply would create it",
			"Changes in the configuration:", "  update  terraform_data.edited",
		})
		if err := (Guards{Protect: []string{"terraform_data.gone"}}).Check(s); err != nil {
			t.Errorf("forgetting destroys nothing: %v", err)
		}
		if err := (Guards{Protect: []string{"terraform_data.old"}}).Check(s); err == nil || !strings.Contains(err.Error(), "moved from terraform_data.old") {
			t.Errorf("a move escaped its protection: %v", err)
		}
	})
}
