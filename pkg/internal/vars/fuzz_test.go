package vars

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclparse"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/diagnose"
)

// FuzzVarFile checks that any file is either explained or becomes files that
// an engine can parse, unless we said that we could not parse it ourselves.
func FuzzVarFile(f *testing.F) {
	for _, seed := range []string{
		"", "s: 1.10\nn: 0x1F\nl: [a, 1, ~]\no: {a: yes, c: 1}\n", "a: &a {b: 1}\no: {<<: *a}\n---\n", "l: &l [*l]", "n: 010",
		`{"s": "${x}\ud83d\ude00\u0600", "n": 1e999999999, "l": [[], {}], "s": 2}`, "s: !!binary /w==", "? [a]\n: b", "n: !!int x",
		"s = <<-E\r\n  a\r\n  E\r\nn = -(1)\nl = [for x in [1] : x]", `o = { a = "$${x}", 1 = 2, a = 3 }`, "l = [1e999999999, \"a\"]", "s = \"open",
		"/* c */ s = 1 # d\nblock {}", utf16Text("s: é"), byteOrderMark + "{}", "\xff\xfe\x00", aliasBomb("x", 3),
	} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	in := build(f, fileMap{"src/main.tf": `variable "s" {
  type      = string
  default   = ""
  sensitive = true
}
variable "n" {
  type    = number
  default = 0
}
variable "l" {
  type    = set(any)
  default = []
}
variable "o" {
  type    = object({ a = optional(any, 1), b = optional(map(any)) })
  default = {}
}`})
	f.Fuzz(func(t *testing.T, data []byte, namedHCL bool) {
		in.VarFiles = []string{"f"}
		if namedHCL {
			in.VarFiles = []string{"f.tfvars"}
		}
		assert.Must(t, os.WriteFile(filepath.Join(in.BuildDir, in.VarFiles[0]), data, 0o600))
		defer os.RemoveAll(in.OutDir)
		prepared, err := Prepare(in)
		if problem := (*diagnose.Problem)(nil); err != nil && !errors.As(err, &problem) {
			t.Fatalf("unexplained: %v", err)
		}
		if strings.Contains(strings.Join(prepared.Warnings, ""), "left for the engine") {
			return
		}
		for _, path := range prepared.Files {
			parse := hclparse.NewParser().ParseHCLFile
			if strings.HasSuffix(path, ".json") {
				parse = hclparse.NewParser().ParseJSONFile
			}
			if _, diags := parse(path); diags.HasErrors() {
				t.Fatal(diags)
			}
		}
	})
}
