package config

import (
	"bytes"
	"encoding/json"
	goflag "flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

var update = goflag.Bool("update", false, "rewrite the schema and the reference tables")

func TestGenerated(t *testing.T) {
	const start, end = "<!-- Written by `make docs` from pkg/internal/config/keys.go. -->\n", "\n<!-- End of the written part. -->"
	reference, err := os.ReadFile("../../../docs/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(reference), start)
	_, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatal("docs/reference.md has lost its markers")
	}
	schema, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"reference.md": before + start + Reference() + end + after, "schema.json": string(schema)} {
		path := "../../../docs/" + file
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, _ := os.ReadFile(path)
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("docs/%s is out of date; run `make docs`:\n%s", file, diff)
		}
	}
}

// What an editor accepts, the decoder accepts, and they agree on the shapes that are plainly wrong.
func TestSchemaAgreesWithDecoder(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../../../docs/schema.json")
	if err != nil {
		t.Fatal(err)
	}
	samples := []string{`true`, `"false"`, `5`, `"5"`, `-1`, `"90s"`, `"destroy"`, `"tofu"`, `null`, `""`, `["a"]`, `[["a"]]`,
		`{"a": "b/c"}`, `{"a": {"b": 1}}`, `[{"src": "a", "dst": "b"}]`, `{"host": "h", "username": "u", "password": "p"}`,
		`{"bucket": "b", "bucket_path": "p", "access_key_id": "i", "secret_access_key": "s"}`}
	for _, k := range allKeys() {
		section := "source"
		if k.place&inSource == 0 {
			section = "get_params"
		}
		for _, sample := range samples {
			document, err := jsonschema.UnmarshalJSON(strings.NewReader(`{"` + section + `": {"` + k.name + `": ` + sample + `}}`))
			if err != nil {
				t.Fatal(err)
			}
			r := &report{origin: map[string]string{}, missed: map[string]string{}}
			r.record(section, map[string]json.RawMessage{k.name: []byte(sample)}, allKeys(), anywhere)
			// A schema cannot tell a provider address from other text.
			exempt := k.name == "provider_migrations" && bytes.HasPrefix([]byte(sample), []byte("{"))
			if valid, accepted := schema.Validate(document) == nil, len(r.faults) == 0; valid != accepted && !exempt {
				t.Errorf("%s: %s is valid for the schema: %v, but the decoder says %q", k.name, sample, valid, r.faults)
			}
		}
	}
}

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `{"source": 1}`, `{"source": {"storage": {"bucket": []}}, "version": {"env_name": "a", "last_modified": "x"}}`,
		`{"source": {"backend_type": "remote", "backend_config": {"workspaces": [{"name": 1}], "conn_str": "postgres://u:%zz@h"}}}`,
		`{"source": {"backend_type": "local", "allow_local_backend": "yes", "backend_config": {"path": {}}}, "params": {"TARGETS": [null], "lock_timeout": 1e9}}`,
		`{"params": {"provider_migrations": {"-/a": "b/c", "b/c": "d/e"}, "git_credentials": [null, 1], "env": {"": null}}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var request Request
		if json.Unmarshal(data, &request) != nil {
			return
		}
		for _, verb := range []Verb{Check, Get, Put} {
			d, err := Decode(verb, request, "/nonexistent")
			if tidy, nameErr := EnvName(d.EnvName); err == nil && d.EnvName != "" && (nameErr != nil || tidy != d.EnvName) {
				t.Errorf("accepted the name %q", d.EnvName)
			}
			if err == nil && d.Storage != nil && d.BackendType != "" {
				t.Error("accepted a request with two places for its state")
			}
		}
	})
}
