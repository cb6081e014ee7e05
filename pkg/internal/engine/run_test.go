package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/buildlog"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

// terraform-exec's SetEnv refuses these variables, so run fills the map after
// handing it over. This fails if a release of terraform-exec starts to copy that map.
func TestVariablesAndFlagsGetPastSetEnv(t *testing.T) {
	dir := t.TempDir()
	const module = `
variable "a" {}
variable "b" {}
output "both" { value = "${var.a} and ${var.b}" }`
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(module), 0o600); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	e, err := New(Setup{
		Release: toolchain.Engine{Kind: toolchain.Terraform, Path: testenv.Terraform.Path(t)},
		Env:     environ.Of(testenv.Offline(t)).With(map[string]string{"TF_VAR_a": "a variable", "TF_CLI_ARGS_apply": "-var 'b=a flag'"}),
		TempDir: t.TempDir(), Log: buildlog.New(&log),
	}, dir)
	if err != nil {
		t.Fatal(err)
	}
	if run := e.Apply(t.Context(), Operation{}); run.Err != nil || !strings.Contains(log.String(), "a variable and a flag") {
		t.Fatalf("%v:\n%s", run.Err, log.String())
	}
}
