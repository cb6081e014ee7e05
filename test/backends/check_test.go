package backends

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// slowApply outlasts the 20 s after which an engine stores what it has done so far, and then waits while var.hold exists.
const slowApply = `
variable "hold" {}
resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "sleep 21" }
}
resource "terraform_data" "last" {
  depends_on = [terraform_data.slow]
  provisioner "local-exec" { command = "while [ -e ${var.hold} ]; do sleep 0.2; done" }
}
output "greeting" { value = terraform_data.last.id }
`

func answers(p *harness.Resource, known resource.Version, want ...resource.Version) *harness.Result {
	p.T.Helper()
	result := p.Check(known).Succeeds()
	if !slices.Equal(result.Versions, want) {
		p.T.Fatalf("%v: check answered %+v, want %+v\n%s", p.Source["backend_type"], result.Versions, want, result.Log)
	}
	return result
}

func TestCheckWaitsForARunningApply(t *testing.T) {
	t.Parallel()
	withTable := on(t, "s3", testenv.Terraform15)
	withTable.UseDynamoDB()
	encrypted := on(t, "s3", testenv.OpenTofu) // The engine reads this state, and we its lock.
	encrypted.Source["env"] = Map{"TF_ENCRYPTION": encryptionWithFallback}
	all := []*harness.Resource{
		on(t, "s3", testenv.Terraform), withTable, encrypted, on(t, "gcs", testenv.OpenTofu),
		on(t, "azurerm", testenv.Terraform), on(t, "azurerm", testenv.OpenTofu), on(t, "pg", testenv.Terraform),
	}
	hold := filepath.Join(t.TempDir(), "hold")
	harness.WriteFile(t, hold, "")

	// The applies mostly sleep, so they run side by side.
	var runs []*harness.Run
	for _, p := range all {
		p.Source["env_name"] = "staging"
		p.Store("staging", plainState)
		p.Write("repo/main.tf", slowApply)
		runs = append(runs, p.StartPut(Map{"vars": Map{"hold": hold}}))
	}
	// On pg, the first apply in `default` holds a lock of another kind.
	first := on(t, "pg", testenv.OpenTofu)
	first.Source["env_name"] = "default"
	first.Write("repo/main.tf", slowApply)
	firstRun := first.StartPut(Map{"vars": Map{"hold": hold}})

	for i, p := range all {
		runs[i].WaitFor(`terraform_data.last: Provisioning`)
		harness.Await(t, "a state from the middle of the apply", func() bool {
			stored, _ := p.Stored("staging")
			return harness.DecodeJSON[struct{ Serial int }](t, string(stored)).Serial > 7
		})
		holder := `\S+@\S+ \(apply\) since `
		if p.Source["backend_type"] == "pg" {
			holder = `the PostgreSQL session with pid \d+`
		}
		answers(p, seeded("staging"), seeded("staging")).Logs(`No new version yet: the state of "staging" is locked by ` + holder)
		answers(p, resource.Version{})
	}
	firstRun.WaitFor(`terraform_data.last: Provisioning`)
	harness.Await(t, "a state from the middle of the first apply", func() bool {
		stored, _ := first.Stored("default")
		return strings.Contains(string(stored), "terraform_data")
	})
	answers(first, resource.Version{}).Logs("locked by the PostgreSQL session")

	harness.Must(t, os.Remove(hold))
	answers(first, resource.Version{}, firstRun.Wait().Succeeds().Version)
	for i, p := range all {
		answers(p, seeded("staging"), runs[i].Wait().Succeeds().Version)
	}
}

func TestCheckAndOtherLocksOfPostgres(t *testing.T) {
	t.Parallel()
	p := on(t, "pg", testenv.Terraform)
	p.Source["env_name"] = "default"
	applied := p.MustPut(nil).Version
	other, err := pgx.Connect(t.Context(), p.BackendConfig()["conn_str"].(string))
	harness.Must(t, err)
	defer other.Close(t.Context())

	_, err = other.Exec(t.Context(), "select pg_advisory_lock(-42)")
	harness.Must(t, err)
	answers(p, resource.Version{}, applied)
	_, err = other.Exec(t.Context(), "select pg_advisory_lock(-1)") // as in Terraform's first apply
	harness.Must(t, err)
	answers(p, resource.Version{})
}

const encryptionWithFallback = `
key_provider "pbkdf2" "main" {
  passphrase = "canary-passphrase-of-some-length"
  iterations = 200000
}
method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
method "unencrypted" "before" {}
state {
  method = method.aes_gcm.main
  fallback { method = method.unencrypted.before }
}
`

func atSerial(serial string) ([]byte, resource.Version) {
	state := stateWith(`"greeting":{"value":"at `+serial+`","type":"string"}`, "")
	return []byte(strings.Replace(string(state), `"serial":7`, `"serial":`+serial, 1)), resource.Version{EnvName: "staging", Serial: serial, Lineage: lineage}
}

func TestCheckAndTheLock(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Source["env_name"] = "staging"
	lockFile := harness.S3Key("staging") + ".tflock"
	state, eighth := atSerial("8")
	p.Store("staging", state)

	// A plan writes no state.
	p.S3.Put(lockFile, []byte(`{"ID": "1", "Operation": "OperationTypePlan", "Who": "alice@laptop"}`))
	answers(p, seeded("staging"), eighth)

	// An import writes one, and the put then goes on to its apply.
	p.S3.Put(lockFile, []byte(`{"ID": "1", "Operation": "OperationTypeInvalid", "Who": "alice@laptop"}`))
	answers(p, seeded("staging"), seeded("staging"))

	// Only a state of this environment is repeated, since whatever check answers becomes a version.
	p.S3.Put(lockFile, []byte(`{"ID": "1", "Operation": "OperationTypeApply", "Who": "alice@laptop"}`))
	answers(p, resource.Version{EnvName: "staging"}).Logs("locked by alice@laptop")
	answers(p, seeded("other"))

	p.Proxy.InterceptIf(harness.Matching(`\.tflock$`), harness.S3Error(http.StatusForbidden))
	answers(p, seeded("staging"), eighth).Logs("The lock cannot be read.*HTTP 403")

	// The apply writes its last state and ends between check's reading and its look at the lock.
	state, ninth := atSerial("9")
	finish := sync.OnceFunc(func() {
		p.Store("staging", state)
		p.S3.Delete(lockFile)
	})
	p.Proxy.InterceptIf(harness.Matching(`\.tflock$`), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		finish()
		next.ServeHTTP(w, r)
	})
	answers(p, seeded("staging"), ninth)
	p.Ran()
}

func TestANeverAppliedWorkspaceIsNoVersion(t *testing.T) {
	harness.Each(t, map[string]testenv.Engine{
		"s3": testenv.Terraform013, "gcs": testenv.Terraform, "azurerm": testenv.OpenTofu, "pg": testenv.Terraform15, "consul": testenv.OpenTofu,
	}, func(t *testing.T, engine testenv.Engine) {
		p := on(t, filepath.Base(t.Name()), engine)
		p.MustCheck().Logs("No version: there is no environment to follow")
		p.Source["env_name"] = "staging"
		p.MustCheck().Logs(`No version: "staging" has no state`)
		planned := p.MustPut(Map{"plan_only": true}).Version
		p.Holds("staging")
		answers(p, planned).Logs(`No version: "staging" has never been applied`)
		applied := p.MustPut(Map{"plan_run": true}).Version
		answers(p, planned, applied)
		later := applied
		later.Serial = "99"
		answers(p, later).Logs(`No version: .* behind the known version at serial 99`)
	})
}

func TestALockThatNeverAnswersDoesNotFailACheck(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.Terraform)
	p.Source["env_name"], p.Source["env"] = "staging", Map{"TF_RESOURCE_CHECK_TIMEOUT": "8s"}
	p.Store("staging", plainState)
	p.Proxy.InterceptIf(harness.Matching(`\.tflock$`), func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	p.MustCheck(seeded("staging")).Logs("The lock cannot be read.*timed out")
}

// An engine that pulls a workspace creates it, so the second reading must find out anew whether it exists.
func TestCheckDoesNotBringBackADestroyedWorkspace(t *testing.T) {
	t.Parallel()
	p := on(t, "s3", testenv.OpenTofu)
	p.Source["env_name"], p.Source["env"] = "staging", Map{"TF_ENCRYPTION": encryptionWithFallback}
	p.Store("staging", plainState)
	destroy := sync.OnceFunc(func() { p.S3.Delete(harness.S3Key("staging")) })
	p.Proxy.InterceptIf(harness.Matching(`\.tflock$`), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		destroy()
		next.ServeHTTP(w, r)
	})
	p.MustCheck().Logs("has no state")
	p.Lacks("staging")
}
