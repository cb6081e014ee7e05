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
	"os"
	"path/filepath"
	"strconv"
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
	// fixture NAME KEY: stores a file of testdata as an object.
	"fixture": func(s *harness.Script, _ bool, args []string) {
		s.S3.Put(args[1], []byte(s.ReadFile(filepath.Join(testenv.Root(), "test", "plans", "testdata", args[0]))))
	},
}

func TestPlans(t *testing.T) { harness.Scripts(t, "scripts", commands) }

func write(s *harness.Script, name string, content []byte) {
	path := s.MkAbs(name)
	s.TestScript.Check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)))
}

// replace FILE OLD NEW: edits a file, which must hold OLD.
func replace(s *harness.Script, _ bool, args []string) {
	text := s.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		s.Fatalf("%s does not hold %q", args[0], args[1])
	}
	write(s, args[0], []byte(strings.Replace(text, args[1], args[2], 1)))
}

// bucket KEY: changes to the mode of that key, with the folder old/ of the bucket.
func bucket(s *harness.Script, _ bool, args []string) {
	delete(s.Source, "storage")
	s.Source["backend_type"], s.Source["backend_config"] = "s3", testenv.S3BackendConfig(s.Proxy.URL, s.Engine)
	s.Source[args[0]] = harness.Map{
		"bucket": testenv.S3Bucket, "bucket_path": "old", "endpoint": s.Proxy.URL,
		"access_key_id": testenv.S3AccessKey, "secret_access_key": testenv.S3SecretKey,
	}
	if args[0] == "storage" {
		delete(s.Source, "backend_type")
		delete(s.Source, "backend_config")
	}
}

// backend-file FILE: writes backend_config for an engine's -backend-config.
func backendFile(s *harness.Script, _ bool, args []string) {
	text, err := json.Marshal(s.Source["backend_config"])
	s.TestScript.Check(err)
	write(s, args[0], text)
}

// predecessor PLAN JSON STATE: writes the state in which the predecessor keeps a plan.
func predecessor(s *harness.Script, _ bool, args []string) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte(s.ReadFile(args[1])))
	s.TestScript.Check(errors.Join(err, zipper.Close()))

	outputs, resources := harness.Map{}, []harness.Map{}
	for suffix, content := range map[string][]byte{"": []byte(s.ReadFile(args[0])), "_json": zipped.Bytes()} {
		value := base64.StdEncoding.EncodeToString(content)
		outputs["plan_content"+suffix] = harness.Map{"value": value, "type": "string", "sensitive": true}
		resources = append(resources, harness.Map{
			"mode": "managed", "type": "stateful_string", "name": "plan_output" + suffix, "provider": `provider["github.com/ashald/stateful"]`,
			"instances": []harness.Map{{"schema_version": 0, "attributes": harness.Map{"id": "1", "desired": value}}},
		})
	}
	text, err := json.Marshal(harness.Map{
		"version": 4, "terraform_version": s.Engine.Version, "serial": 1, "lineage": "6f1c3a52-0000-4000-8000-000000000001",
		"outputs": outputs, "resources": resources,
	})
	s.TestScript.Check(err)
	write(s, args[2], text)
}

// stored KEY OUTPUT FILE: decodes the base64 in an output of a saved plan.
func stored(s *harness.Script, _ bool, args []string) {
	body, _ := s.S3.Get(args[0])
	var state struct {
		Outputs map[string]struct{ Value string }
	}
	s.TestScript.Check(json.Unmarshal(body, &state))
	value := state.Outputs[args[1]].Value
	content, err := base64.StdEncoding.DecodeString(value[strings.LastIndex(value, ":")+1:])
	s.TestScript.Check(err)
	write(s, args[2], content)
}

// noise DIR COUNT BYTES: writes files that do not compress.
func noise(s *harness.Script, _ bool, args []string) {
	count, countErr := strconv.Atoi(args[1])
	size, sizeErr := strconv.Atoi(args[2])
	s.TestScript.Check(errors.Join(countErr, sizeErr))
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, size)
	for i := range count {
		_, _ = random.Read(content) // it never fails
		write(s, filepath.Join(args[0], fmt.Sprint(i, ".bin")), content)
	}
}
