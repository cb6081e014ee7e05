package test

import (
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func TestAdopting(t *testing.T) {
	harness.Scripts(t, "scripts/adopting", map[string]harness.Command{"expand": expand})
}

// expand FILE...: writes the S3 server's address and bucket into the files.
func expand(s *harness.Script, _ bool, files []string) {
	s.Setenv("S3_BUCKET", testenv.S3Bucket)
	fill := strings.NewReplacer("${S3_URL}", s.Proxy.URL, "${S3_BUCKET}", testenv.S3Bucket)
	for _, file := range files {
		harness.WriteFile(s, s.MkAbs(file), fill.Replace(s.ReadFile(file)))
	}
}
