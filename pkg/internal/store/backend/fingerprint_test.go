package backend

import (
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/environ"
)

func TestFingerprint(t *testing.T) {
	s3 := Definition{Type: "s3"}.With("bucket", "states").With("key", "app")
	http := Definition{Type: "http"}
	of := func(d Definition, variables ...string) string {
		env := map[string]string{}
		if len(variables) > 0 {
			env[variables[0]] = variables[1]
		}
		return d.Fingerprint("prod", environ.Of(env))
	}

	// Saved plans hold it, so no release may compute another.
	assert.Equal(t, of(s3), "268a38bcd3d00853cd0f55e1a7b060ce")
	assert.Equal(t, of(s3.With("secret_key", "rotated").With("role_arn", "reader")), of(s3))
	assert.Equal(t, of(http.With("address", "https://u:p@host/a?token=1")), of(http, "TF_HTTP_ADDRESS", "https://host/a?token=2"))

	seen := map[string]int{}
	for i, fingerprint := range []string{
		of(s3), of(s3.With("key", "db")), of(s3, "TF_CLI_ARGS_init", "-backend-config=workspace_key_prefix=other"),
		s3.Fingerprint("staging", environ.Of(nil)),
		of(http, "TF_HTTP_ADDRESS", "https://host/a"), of(http, "TF_HTTP_ADDRESS", "https://host/b"),
		of(http.With("address", "https://host/?state=a")), of(http.With("address", "https://host/?state=b")),
		of(Definition{Type: "kubernetes"}, "KUBE_CTX", "east"), of(Definition{Type: "kubernetes"}, "KUBE_CTX", "west"),
	} {
		if earlier, taken := seen[fingerprint]; taken {
			t.Errorf("states %d and %d have one fingerprint", earlier, i)
		}
		seen[fingerprint] = i
	}
}
