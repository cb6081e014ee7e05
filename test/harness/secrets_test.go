package harness_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// recorder keeps what the harness would have failed the test with.
type recorder struct {
	*testing.T
	complaints string
}

func (r *recorder) Fatalf(format string, args ...any) { r.complaints += fmt.Sprintf(format, args...) }

// provisioning returns a resource whose module runs a command with a secret in $TOKEN.
func provisioning(t *testing.T, command string) (*harness.Resource, *recorder) {
	record := &recorder{T: t}
	r := harness.New(t, testenv.Terraform)
	r.T = record
	r.Source["env_name"], r.Source["terraform_source"] = "staging", "repo"
	r.Source["env"] = harness.Map{"TOKEN": "canary-token", "TF_VAR_token": "canary-token"}
	r.Write("repo/given.txt", "a canary that the put was given")
	r.Write("repo/main.tf", fmt.Sprintf(`
variable "token" { sensitive = true }
resource "terraform_data" "a" {
  input = var.token
  provisioner "local-exec" { command = %q }
}`, command))
	return r, record
}

func TestSearchForSecretsOnDisk(t *testing.T) {
	type put struct{ command, complaint string }
	harness.Each(t, map[string]put{
		"nothing left":         {"exit 1", `^$`},
		"successful put":       {"echo $TOKEN > left", `a secret remains in \S+/repo/left\n`},
		"build directory":      {"echo $TOKEN > left; exit 1", `a secret remains in \S+/repo/left\n`},
		"temporary directory":  {"echo $TOKEN > $TMPDIR/left; exit 1", `a secret remains in \S+/step\d+/left\n`},
		"state only mentioned": {"echo $TOKEN > $PWD/left.tfstate; echo $PWD/left.tfstate; exit 1", `a secret remains in \S+/left.tfstate\n`},
	}, func(t *testing.T, p put) {
		r, record := provisioning(t, p.command)
		r.Put(nil)
		harness.Matches(t, record.complaints, p.complaint)
	})
}

func TestOnlyTheRescuedStateMayHoldASecret(t *testing.T) {
	type put struct{ command, complaint string }
	harness.Each(t, map[string]put{
		"alone":          {"true", `^$`},
		"beside another": {"echo $TOKEN > left.tfstate", `a secret remains in \S+/left.tfstate\n`},
	}, func(t *testing.T, p put) {
		applied := filepath.Join(t.TempDir(), "applied")
		r, record := provisioning(t, p.command+"; touch "+applied)
		r.Env["TF_RESOURCE_RECOVERY_TIMEOUT"] = "500ms"
		r.Proxy.InterceptIf(func(*http.Request) bool {
			_, err := os.Stat(applied)
			return err == nil
		}, harness.S3Error(http.StatusForbidden))
		r.Put(nil).Fails("could not be saved").Wrote("repo/errored.tfstate", "canary-token")
		harness.Matches(t, record.complaints, p.complaint)
	})
}

// A plan file is a zip, and holds the variables and the backend's credentials.
func TestSearchForSecretsInAPlanFile(t *testing.T) {
	type plan struct{ value, complaint string }
	harness.Each(t, map[string]plan{
		"without a secret": {"harmless", `^<nil>$`},
		"with a secret":    {"canary-token", `^a secret remains in \S+/left$`},
	}, func(t *testing.T, p plan) {
		module, out := t.TempDir(), t.TempDir()
		harness.WriteFile(t, filepath.Join(module, "main.tf"), `variable "token" {}`)
		env := testenv.Environ(testenv.Offline(t))
		testenv.Terraform.Run(t, module, env, "plan", "-var=token="+p.value, "-out="+filepath.Join(out, "left"))
		err := harness.SecretsIn(out, func(string) bool { return false })
		harness.Matches(t, fmt.Sprint(err), p.complaint)
	})
}
