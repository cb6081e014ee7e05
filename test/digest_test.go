package test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// A state that was restored by hand no longer matches the digest that the engine keeps in DynamoDB.
func TestStaleDigest(t *testing.T) {
	harness.EachEngine(t, testenv.Supported, func(t *testing.T, engine testenv.Engine) {
		r := harness.New(t, engine)
		r.Write("main.tf", `output "a" { value = 1 }`)
		r.S3.Put("env:/a/terraform.tfstate", []byte(`{"version": 4, "terraform_version": "0.13.7", "serial": 1, "lineage": "x"}`))
		r.Proxy.Intercept(staleDigestTable)
		backend := r.BackendConfig()
		backend["dynamodb_table"] = "locks"
		if endpoints, ok := backend["endpoints"].(map[string]string); ok {
			endpoints["dynamodb"] = r.Proxy.URL
		} else {
			backend["dynamodb_endpoint"] = r.Proxy.URL
		}
		r.Put(harness.Map{"env_name": "a", "terraform_source": "."}).Fails("^Error: a state in S3 does not match its digest in DynamoDB")
	})
}

// staleDigestTable answers for a DynamoDB table that grants every lock, and has a wrong digest for the workspace "a".
func staleDigestTable(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
	action := r.Header.Get("X-Amz-Target")
	if action == "" {
		s3.ServeHTTP(w, r)
		return
	}
	request, _ := io.ReadAll(r.Body) // a request that is cut short asks for nothing
	if strings.HasSuffix(action, ".GetItem") && strings.Contains(string(request), "/a/terraform.tfstate-md5") {
		fmt.Fprintf(w, `{"Item": {"Digest": {"S": %q}}}`, strings.Repeat("1", 32))
		return
	}
	fmt.Fprint(w, "{}")
}
