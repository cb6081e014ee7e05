package resource_test

import (
	"testing"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

// AWS's library would look for the token's file in the caller's environment, which a step may not change.
func TestOIDCLeavesTheCallersEnvironmentAlone(t *testing.T) {
	c := newCaller(t, testenv.Terraform)
	c.UseOIDC("s3")
	t.Setenv("HTTPS_PROXY", c.Env["HTTPS_PROXY"])
	t.Setenv("SSL_CERT_FILE", c.Env["SSL_CERT_FILE"])
	c.Store("staging", []byte(`{"version": 4, "serial": 1, "lineage": "a", "terraform_version": "1.5.7", "outputs": {"greeting": {"value": "hello", "type": "string"}}}`))
	params := harness.Map{
		"oidc":      harness.Map{"token": testenv.OIDCToken(time.Now().Add(time.Hour))},
		"env_files": harness.Map{"KUBECONFIG": "token: canary-kube-token"},
	}

	step, dir := newCall(), t.TempDir()
	_, err := resource.Get(t.Context(), c.request(params, resource.Version{EnvName: "staging", Serial: "1", Lineage: "a"}), dir, step)
	harness.Contains(t, c.succeeded(step, err), "through the engine: AWS_ROLE_ARN differs")
	harness.Contains(t, harness.ReadFile(t, dir, "outputs", "greeting"), "hello")
	c.leftNoSecret(dir)
}
