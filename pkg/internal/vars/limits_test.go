package vars

import (
	"fmt"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
)

// numbered joins n copies of format, each with its own number.
func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestLimitsRefuseCheaply(t *testing.T) {
	const tooDeep, tooMany = "nested more than 100 levels", "more than 500000 values"
	many := func(piece string) string { return strings.Repeat(piece, (2<<20)/len(piece)) }
	for name, c := range map[string]struct{ path, text, want string }{
		"HCL brackets":       {"f", "v = " + many("["), tooDeep},
		"HCL braces":         {"f", "v = " + many("{a="), tooDeep},
		"HCL parentheses":    {"f", "v = " + many("("), tooDeep},
		"HCL templates":      {"f", "v = " + many(`"${`), tooDeep},
		"HCL heredocs":       {"f", "v = " + many("<<E\n${"), tooDeep},
		"HCL, at the end":    {"f.tfvars", many("\n") + "v = " + nested(maxDepth+1), tooDeep},
		"HCL, open comment":  {"f.tfvars", "/*\nv = " + many("["), tooDeep},
		"HCL operators":      {"f", "v = " + many("!"), "more than 50000 operators"},
		"HCL directives":     {"f", `v = "` + many("%{if a}"), "more than 50000 operators"},
		"HCL values":         {"f", "v = [" + many("1,"), tooMany},
		"auto-loaded":        {"src/terraform.tfvars", "v = " + many("["), tooDeep},
		"JSON brackets":      {"f", `{"v":` + many("["), tooDeep},
		"JSON braces":        {"f", many(`{"a":`), tooDeep},
		"JSON values":        {"f", "{" + strings.Repeat(`"":[],`, maxValues) + `"":[]}`, tooMany},
		"YAML flow":          {"f", "v: " + many("[{a: "), tooDeep},
		"YAML block":         {"f", "v:\n" + many("- "), tooDeep},
		"YAML flow values":   {"f", "v: [" + many("1,") + "]", tooMany},
		"YAML items":         {"f", "---\n# note\nv:\n" + strings.Repeat("  - \"a\"\n", maxValues), tooMany},
		"YAML keys":          {"f", "text: |\n  - a\n" + strings.Repeat("key: a b\n", maxValues), tooMany},
		"YAML aliases":       {"f", aliasBomb("{a: 1, b: 2}", 12), tooMany},
		"YAML, every form":   {"f", everyYAMLForm[0] + everyYAMLForm[1] + "v: [" + many("{a},") + "]", tooMany},
		"YAML, then aliases": {"f", "a: &a [" + strings.Repeat("{a},", maxValues/2-10) + "]\nb: *a", tooMany},
		"YAML, then nesting": {"f", "a: [" + strings.Repeat("{a},", maxValues/2-100) + "]\nb: " + nested(maxDepth+1), tooDeep},
		"YAML, then text":    {"f", "a: [" + strings.Repeat("{a},", maxValues/2-100) + "&s " + many("z") + strings.Repeat(", *s", 16) + "]", "32 MiB"},
		"YAML like SOPS":     {"f", "# " + sopsCiphertext + "\nv: [" + many("1,") + "]", tooMany},
		"YAML, a tabbed gap": {"f", "\n# note\t\n \t\nv: " + many("["), tooDeep},
	} {
		t.Run(name, func(t *testing.T) {
			in := build(t, fileMap{c.path: c.text})
			if !strings.HasPrefix(c.path, "src/") {
				in.VarFiles = []string{c.path}
			}
			bytes := assert.Allocated(func() { mentions(t, refusal(t, in), c.want) })
			if bytes > 150<<20 { // counting JSON makes about 100 MiB of garbage
				t.Errorf("allocated %d MiB", bytes>>20)
			}
		})
	}
}

func TestTextIsNotNesting(t *testing.T) {
	deep := strings.Repeat("[{(-,", maxOperators+1)
	for name, text := range map[string]string{
		"HCL string":    `v = "\"` + deep + `"`,
		"HCL escapes":   `v = "` + strings.Repeat("$${%%{", maxDepth+1) + `"`,
		"HCL template":  `v = "${"` + deep + `"}` + deep + `"`,
		"HCL heredoc":   "v = <<-E\n  E2\n\"" + deep + "\n  E\n",
		"HCL comments":  "# " + deep + "\n// " + deep + "\nv = /*\n" + deep + "*/ 1",
		"HCL names":     "v = {" + strings.Repeat("a-", maxOperators+1) + " = 1}",
		"HCL numbers":   "v = [" + strings.Repeat("1.5e-3,", maxOperators+1) + "]",
		"JSON string":   `{"v": "\"` + deep + `"}`,
		"YAML scalars":  "# " + deep + "\na: '" + deep + "'\nb: x" + deep + "\nc: |\n  " + deep,
		"YAML like key": `"v": '` + deep + "'",
	} {
		t.Run(name, func(t *testing.T) {
			prepared := prepare(t, build(t, fileMap{"f": text}, "f"))
			mentions(t, prepared.Warnings)
			assert.Equal(t, len(prepared.Files), 1)
		})
	}
}

func TestAllocationsGrowWithTheInput(t *testing.T) {
	for name, content := range map[string]func(n int) fileMap{
		"undeclared variables": func(n int) fileMap {
			return fileMap{"src/main.tf": numbered("variable \"declared_%05d\" { default = 1 }\n", n), "f": numbered("other_%05d: 1\n", n)}
		},
		"unknown attributes": func(n int) fileMap {
			return fileMap{
				"src/main.tf": declare("object({" + numbered("declared_%05d = optional(number),", n) + "})"),
				"f":           "v:\n" + numbered("  other_%05d: 1\n", n),
			}
		},
		"items under a long key": func(n int) fileMap {
			return fileMap{"f": `{"v": {"` + strings.Repeat("k", 10*n) + `": [` + strings.Repeat("1,", n) + "1]}}"}
		},
		"merges below a long list": func(n int) fileMap {
			return fileMap{"f": "a: [" + strings.Repeat("1,", n) + "]\n" + strings.Repeat("<<: {a: 1}\n", n)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			cost := func(n int) uint64 {
				in := build(t, content(n), "f")
				return assert.Allocated(func() { prepare(t, in) })
			}
			small, large := cost(300), cost(3000)
			if large > 15*small {
				t.Errorf("ten times the input allocated %d times as much", large/small)
			}
		})
	}
}

func TestNearMissesAmongManyUnknownNames(t *testing.T) {
	const n = 1000
	in := build(t, fileMap{
		"src/main.tf": numbered("variable \"declared_%d\" { default = 1 }\n", n) +
			`variable "zone" { default = 1 }` + "\n" + declare("object({ jitter = optional(number) })"),
		"f": numbered("other_%d: 1\n", n) + "zome: 1\nv: {jiter: 1}\n",
	}, "f")
	want := []string{"did you mean `jitter`?", "`zome` is not a variable of the module, did you mean `zone`?"}
	mentions(t, prepare(t, in).Warnings, want...)
	in.Strict = true
	mentions(t, refusal(t, in), want...)
}
