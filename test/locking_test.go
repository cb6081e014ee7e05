package test

import (
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func TestHTTPBackendWithoutLockAddress(t *testing.T) {
	t.Parallel()
	r := harness.New(t, testenv.Terraform)
	r.Plant = false
	r.Params = harness.Map{"terraform_source": "."}
	r.Write("main.tf", `resource "terraform_data" "a" {}`)
	r.UseBackend("http")
	env := harness.Map{"TF_HTTP_LOCK_ADDRESS": r.BackendConfig()["lock_address"]}
	delete(r.BackendConfig(), "lock_address")

	const warning = "Warning: the http backend has no locking"
	r.MustPut(nil).Logs(warning)
	r.MustPut(harness.Map{"env": env}).LogsTimes(0, warning)
}
