// Package backends drives the three binaries against every backend that can run on loopback.
package backends

import (
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

type Map = harness.Map

var current = []testenv.Engine{testenv.Terraform, testenv.OpenTofu}

// outputsOnly works on every engine, and starts no provider.
const outputsOnly = `
variable "greeting" { default = "hello" }
output "greeting" { value = var.greeting }
`

// holding has an apply that lasts for as long as the file var.hold exists.
const holding = outputsOnly + `
variable "hold" { default = "/nonexistent" }
resource "terraform_data" "work" {
  triggers_replace = var.hold
  provisioner "local-exec" {
    command = "echo HOLD$((1+1)); while [ -e ${var.hold} ]; do sleep 0.1; done"
  }
}
`

// on returns a resource on a backend of that type, with the module outputsOnly in repo/.
func on(t *testing.T, backend string, engine testenv.Engine) *harness.Resource {
	r := harness.New(t, engine)
	r.UseBackend(backend)
	r.Write("repo/main.tf", outputsOnly)
	r.Params = Map{"terraform_source": "repo"}
	return r
}

// stateWith returns a state as Terraform 0.13 would store it, with the given JSON for outputs and resources.
func stateWith(outputs, resources string) []byte {
	return []byte(`{"version":4,"terraform_version":"0.13.7","serial":7,"lineage":"` + lineage + `","outputs":{` + outputs + `},"resources":[` + resources + "]}\n")
}

const lineage = "5e1f0c1e-0000-4000-8000-000000000007"

var plainState = stateWith(`"greeting":{"value":"seeded","type":"string"}`, "")

func seeded(name string) resource.Version {
	return resource.Version{EnvName: name, Serial: "7", Lineage: lineage}
}

const throughEngine = "Reading the state through the engine: "

var (
	richState = stateWith(`"big":{"value":12345678901234567890123,"type":"number"},`+
		`"text":{"value":"<a&b> \u00e9 'q'\n","type":"string"},"hidden":{"value":"s3cr3t","type":"string","sensitive":true},`+
		`"nested":{"value":{"b":[1.5,2],"a":null},"type":["object",{"a":"string","b":["list","number"]}]}`,
		nullResource(`provider[\"registry.terraform.io/hashicorp/null\"]`))
	legacyState = stateWith(`"greeting":{"value":"old","type":"string"}`, nullResource("provider.null"))
	format3     = []byte(`{"version":3,"terraform_version":"0.11.14","serial":7,"lineage":"` + lineage + `","modules":[{"path":["root"],` +
		`"outputs":{"greeting":{"sensitive":false,"type":"string","value":"older"}},"resources":{},"depends_on":[]}]}`)
	encryptedState = []byte(`{"serial":7,"lineage":"` + lineage + `","meta":{"key_provider.pbkdf2.main":"e30="},"encrypted_data":"AAAA","encryption_version":"v0"}`)
)

func nullResource(provider string) string {
	return `{"mode":"managed","type":"null_resource","name":"a","provider":"` + provider + `","instances":[{"schema_version":0,"attributes":{"id":"1","triggers":null}}]}`
}
