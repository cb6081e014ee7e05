package backend

import (
	"encoding/json"
	"testing"

	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

func TestMissingLock(t *testing.T) {
	for _, c := range []struct {
		typ, settings, flags string
		missing              bool
	}{
		{"s3", `{}`, "", true},
		{"s3", `{"use_lockfile": false, "dynamodb_table": ""}`, "", true},
		{"s3", `{"dynamodb_table": null}`, "", true},
		{"s3", `{"use_lockfile": "true"}`, "", false},
		{"s3", `{"dynamodb_table": "locks"}`, "", false},
		{"s3", `{}`, "-backend-config=dynamodb_table=locks", false},
		{"s3", `{}`, "-backend-config=region=eu-west-1", true},
		{"s3", `{}`, "-backend-config backend.hcl", false},
		{"http", `{"address": "http://127.0.0.1/state"}`, "", true},
		{"http", `{"lock_address": "http://127.0.0.1/lock"}`, "", false},
		{"oss", `{}`, "", true},
		{"oss", `{"tablestore_table": "locks"}`, "", false},
		{"consul", `{}`, "", false},
		{"consul", `{"lock": false}`, "", true},
		{"gcs", `{}`, "", false},
	} {
		d := Definition{Type: c.typ}
		if err := json.Unmarshal([]byte(c.settings), &d.Settings); err != nil {
			t.Fatal(err)
		}
		setting := d.MissingLock(environ.Environ{}.Set("TF_CLI_ARGS_init", c.flags), toolchain.Features{})
		if (setting != "") != c.missing {
			t.Errorf("%s %s %s: got %q", c.typ, c.settings, c.flags, setting)
		}
	}
}
