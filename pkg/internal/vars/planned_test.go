package vars

import (
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/environ"
)

func TestUnplanned(t *testing.T) {
	const object = `object({ a = number, b = optional(string, "x") })`
	for name, c := range map[string]struct {
		typ, planned string
		yaml, hcl    string
		env          map[string]string
		auto         string
		// from is the source that differs, if any.
		from string
	}{
		"same":               {typ: "string", planned: `"1.10"`, yaml: "v: 1.10"},
		"another":            {typ: "string", planned: `"1.1"`, yaml: "v: 1.10", from: "v.yml"},
		"null":               {typ: "string", planned: `"a"`, yaml: "v: null", from: "v.yml"},
		"wrong type":         {typ: "number", planned: `1`, yaml: "v: [1]", from: "v.yml"},
		"number as text":     {typ: "number", planned: `3`, env: map[string]string{"TF_VAR_v": "3.0"}},
		"last digit":         {typ: "number", planned: `12345678901234567890`, hcl: "v = 12345678901234567891", from: "v.tfvars"},
		"set":                {typ: "set(string)", planned: `["a","b"]`, hcl: `v = ["b", "a"]`},
		"list":               {typ: "list(string)", planned: `["a","b"]`, hcl: `v = ["b", "a"]`, from: "v.tfvars"},
		"optional":           {typ: object, planned: `{"a":1,"b":"x"}`, yaml: "v: {a: 1}"},
		"optional was given": {typ: object, planned: `{"a":1,"b":"y"}`, yaml: "v: {a: 1}", from: "v.yml"},
		"expression":         {typ: "number", planned: `2`, hcl: "v = 1 + 1"},
		"list in env":        {typ: "list(string)", planned: `["a"]`, env: map[string]string{"TF_VAR_v": `["a"]`}},
		"map in env":         {typ: "any", planned: `{"a":1}`, env: map[string]string{"TF_VAR_v": `{a = 2}`}, from: "env"},
		"untyped text":       {typ: "any", planned: `"[1]"`, env: map[string]string{"TF_VAR_v": `[1]`}},
		"untyped word":       {typ: "any", planned: `"one"`, env: map[string]string{"TF_VAR_v": "two"}, from: "env"},
		"flag":               {typ: "string", planned: `"a"`, env: map[string]string{"TF_VAR_v": "a", "TF_CLI_ARGS": "-var v=b"}, from: "env.TF_CLI_ARGS*"},
		"overridden":         {typ: "string", planned: `"a"`, env: map[string]string{"TF_VAR_v": "b", "TF_CLI_ARGS": "-var v=b"}, yaml: "v: a"},
		"auto-loaded":        {typ: "string", planned: `"a"`, auto: `v = "b"`},
	} {
		t.Run(name, func(t *testing.T) {
			in := build(t, fileMap{"src/main.tf": declare(c.typ), "src/terraform.tfvars": c.auto, "v.yml": c.yaml, "v.tfvars": c.hcl}, "v.yml", "v.tfvars", "absent.yml")
			in.Env = environ.Of(c.env)
			var want []string
			if c.from != "" {
				want = []string{"v, from " + c.from}
			}
			assert.Equal(t, Unplanned(in, raw(t, `{"v":`+c.planned+`}`)), want)
		})
	}
}
