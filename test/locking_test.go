package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func TestHTTPBackendWithoutLockAddress(t *testing.T) {
	t.Parallel()
	inputs := t.TempDir()
	if err := os.WriteFile(filepath.Join(inputs, "main.tf"), []byte(`resource "terraform_data" "a" {}`), 0o644); err != nil {
		t.Fatal(err)
	}
	settings := testenv.StartHTTPBackend(t).BackendConfig()
	lockAddress := settings["lock_address"]
	delete(settings, "lock_address")
	r := harness.New(t, testenv.Terraform)
	r.Plant = false
	r.Source["backend_type"], r.Source["backend_config"] = "http", settings

	const warning = "Warning: the http backend has no locking"
	if put := r.Put(inputs, harness.Map{"terraform_source": "."}); !put.OK || !strings.Contains(put.Log, warning) {
		t.Errorf("want success with a warning:\n%s", put.Log)
	}
	env := harness.Map{"TF_HTTP_LOCK_ADDRESS": lockAddress}
	if put := r.Put(inputs, harness.Map{"terraform_source": ".", "env": env}); !put.OK || strings.Contains(put.Log, warning) {
		t.Errorf("want success with no warning:\n%s", put.Log)
	}
}
