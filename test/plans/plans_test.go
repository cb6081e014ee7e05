// Package plans tests saved plans, review files, guards and drift through the three binaries.
package plans

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

var commands = map[string]harness.Command{
	"replace":      replace,
	"bucket":       bucket,
	"backend-file": backendFile,
	"predecessor":  predecessor,
	"stored":       stored,
	"noise":        noise,
	// on-path DIR: puts a directory on the PATH of the pipeline's `env`, and not on the container's.
	"on-path": func(s *harness.Script, _ bool, args []string) {
		s.Source["env"] = harness.Map{"PATH": s.Env["PATH"] + ":" + args[0]}
	},
	// fixture NAME KEY: stores a file of testdata as an object.
	"fixture": func(s *harness.Script, _ bool, args []string) {
		s.S3.Put(args[1], []byte(s.ReadFile(filepath.Join(testenv.Root(), "test", "plans", "testdata", args[0]))))
	},
}

func TestPlans(t *testing.T) { harness.Scripts(t, "scripts", commands) }

func write(s *harness.Script, name, content string) { harness.WriteFile(s, s.MkAbs(name), content) }

// replace FILE OLD NEW: edits a file, which must hold OLD.
func replace(s *harness.Script, _ bool, args []string) {
	text := s.ReadFile(args[0])
	harness.Contains(s, text, args[1])
	write(s, args[0], strings.Replace(text, args[1], args[2], 1))
}

// bucket KEY: changes to the mode of that key, with the folder old/ of the bucket.
func bucket(s *harness.Script, _ bool, args []string) {
	if args[0] == "storage" {
		s.UseStorage()
		return
	}
	s.UseBackend("s3")
	s.Source[args[0]] = s.Bucket()
}

// backend-file FILE: writes backend_config for an engine's -backend-config.
func backendFile(s *harness.Script, _ bool, args []string) {
	write(s, args[0], harness.EncodeJSON(s, s.Source["backend_config"]))
}

// predecessor PLAN JSON STATE: writes the state in which the predecessor keeps a plan.
func predecessor(s *harness.Script, _ bool, args []string) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte(s.ReadFile(args[1])))
	harness.Must(s, errors.Join(err, zipper.Close()))

	outputs, resources := harness.Map{}, []harness.Map{}
	for suffix, content := range map[string][]byte{"": []byte(s.ReadFile(args[0])), "_json": zipped.Bytes()} {
		value := base64.StdEncoding.EncodeToString(content)
		outputs["plan_content"+suffix] = harness.Map{"value": value, "type": "string", "sensitive": true}
		resources = append(resources, harness.Map{
			"mode": "managed", "type": "stateful_string", "name": "plan_output" + suffix, "provider": `provider["github.com/ashald/stateful"]`,
			"instances": []harness.Map{{"schema_version": 0, "attributes": harness.Map{"id": "1", "desired": value}}},
		})
	}
	write(s, args[2], harness.EncodeJSON(s, harness.Map{
		"version": 4, "terraform_version": s.Engine.Version, "serial": 1, "lineage": "6f1c3a52-0000-4000-8000-000000000001",
		"outputs": outputs, "resources": resources,
	}))
}

// stored KEY OUTPUT FILE: decodes the base64 in an output of a saved plan.
func stored(s *harness.Script, _ bool, args []string) {
	body, _ := s.S3.Get(args[0])
	var state struct {
		Outputs map[string]struct{ Value string }
	}
	harness.Must(s, json.Unmarshal(body, &state))
	value := state.Outputs[args[1]].Value
	content, err := base64.StdEncoding.DecodeString(value[strings.LastIndex(value, ":")+1:])
	harness.Must(s, err)
	write(s, args[2], string(content))
}

// noise DIR COUNT BYTES: writes files that do not compress.
func noise(s *harness.Script, _ bool, args []string) {
	count, size := s.Int(args[1]), s.Int(args[2])
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, size)
	for i := range count {
		_, _ = random.Read(content) // it never fails
		write(s, filepath.Join(args[0], fmt.Sprint(i, ".bin")), string(content))
	}
}
