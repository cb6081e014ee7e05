package resource_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"terraform-resource/pkg/resource"
)

// This example finds the current version of a state and reads one of its outputs.
// Neither step needs an engine for that. docs/library.md has a program that also applies.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	statePath := filepath.Join(dir, "terraform.tfstate")
	state := `{"version": 4, "terraform_version": "1.15.5", "serial": 7, "lineage": "example",
		"outputs": {"address": {"value": "db.example.com", "type": "string"}}, "resources": []}`
	if err := os.WriteFile(statePath, []byte(state), 0o600); err != nil {
		log.Panic(err)
	}

	source, err := json.Marshal(map[string]any{
		"env_name":            "default",
		"backend_type":        "local",
		"backend_config":      map[string]any{"path": statePath},
		"allow_local_backend": true,
	})
	if err != nil {
		log.Panic(err)
	}
	ctx := context.Background()
	versions, err := resource.Check(ctx, resource.Request{Source: source}, io.Discard)
	if err != nil {
		log.Panic(err)
	}
	for _, version := range versions {
		if _, err := resource.Get(ctx, resource.Request{Source: source, Version: version}, dir, io.Discard); err != nil {
			log.Panic(err)
		}
		address, err := os.ReadFile(filepath.Join(dir, "outputs", "address"))
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("serial %s: %s\n", version.Serial, address)
	}
	// Output: serial 7: db.example.com
}
