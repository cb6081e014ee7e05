package test

import (
	"slices"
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
		useStaleDigestTable(r)
		r.Put(harness.Map{"env_name": "a", "terraform_source": "."}).Fails("^Error: a state in S3 does not match its digest in DynamoDB")
	})
}

// A state that was deleted by hand leaves its digest, which is then the only sign that there may be resources.
func TestDigestOfADeletedState(t *testing.T) {
	t.Parallel()
	open := func(engine testenv.Engine) *harness.Resource {
		r := harness.New(t, engine)
		r.Write("main.tf", `output "a" { value = 1 }`)
		r.Params = harness.Map{"env_name": "a", "terraform_source": ".", "action": "destroy"}
		useStaleDigestTable(r)
		return r
	}
	plain, old, byFile := open(testenv.Terraform), open(testenv.Terraform013), open(testenv.OpenTofu)
	harness.Merge(byFile.BackendConfig(), harness.Map{"key": nil, "dynamodb_table": nil})
	byFile.Write("backend.hcl", "key = \"terraform.tfstate\"\ndynamodb_table = \"locks\"\n")
	byFile.Source["env"] = harness.Map{"TF_CLI_ARGS_init": "-backend-config=backend.hcl"}

	// The engine waits 10 s for a digest to match, so these run side by side.
	apply := plain.StartPut(harness.Map{"action": nil})
	runs := []*harness.Run{plain.StartPut(nil), plain.StartPut(harness.Map{"action": "drift"}), old.StartPut(nil), byFile.StartPut(nil)}
	for _, run := range runs {
		run.Wait().Fails(`^Error: the state of "a" is gone from S3`, testenv.S3Bucket+"/env:/a/terraform.tfstate-md5")
	}
	apply.Wait().Fails("does not match its digest")

	plain.Proxy.Requests()
	plain.MustPut(harness.Map{"env_name": "without-digest"}).Logs("nothing to destroy")
	if requests := plain.Proxy.Requests(); slices.ContainsFunc(requests, func(r string) bool { return strings.HasPrefix(r, "PUT ") }) {
		t.Errorf("the look for a digest wrote to S3: %q", requests)
	}
}

// useStaleDigestTable gives the workspace "a" a digest that matches no state.
func useStaleDigestTable(r *harness.Resource) {
	r.UseDynamoDB().SetDigest(harness.S3Key("a"), strings.Repeat("1", 32))
}
