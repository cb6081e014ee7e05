package vars

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/state"
)

func TestMisspeltVariable(t *testing.T) {
	in := testCase(t, "misspelt-variable")
	for range 20 {
		assert.Equal(t, refusal(t, in), []string{
			"src/queue.auto.tfvars:3: `queue.retry.last_delay` is missing, expected number",
			"src/queue.auto.tfvars:5: `queue.retry.first_delay` is set twice, lines 4 and 5; the last one counts",
			"src/queue.auto.tfvars:6: `queue.retry.jiter` is unknown, did you mean `jitter`? The engine drops it",
		})
	}
}

func TestEveryFaultIsReportedWithoutValues(t *testing.T) {
	in := build(t, fileMap{
		"src/main.tf": `variable "region" { type = string }
variable "ports" { type = list(number) }
variable "pair" { type = tuple([string, bool]) }
variable "tags" { type = map(string) }
variable "mixed" { type = map(list(any)) }
variable "size" { nullable = false }
variable "users" {
  type      = map(object({ admin = bool }))
  sensitive = true
}`,
		"v.yml": "ports:\n- 80\n- canary\n- [canary]\ntags: {a b: [canary]}\nusers: {canary: {admin: canary, canary: 1}}\n",
	}, "v.yml")
	in.SourceVars = raw(t, `{"pair": ["canary"], "size": null}`)
	in.ParamsVars = raw(t, `{"regoin": "canary", "mixed": {"a": ["canary", {}]}}`)
	assert.Equal(t, refusal(t, in), []string{
		"params.vars: `mixed.a` mixes elements of different types, expected list(any) with one type for all",
		"source.vars: `pair` has 1 item, expected tuple([string, bool])",
		"v.yml:3: `ports[1]` is a string, expected number",
		"v.yml:4: `ports[2]` is a list, expected number",
		"params.vars: `regoin` is not a variable of the module, did you mean `region`?",
		"source.vars: `size` is null, expected any; the variable has `nullable = false` and no default",
		"v.yml:5: `tags[\"a b\"]` is a list, expected string",
		"v.yml:6: `users[<sensitive>].admin` is a string, expected bool",
		"v.yml:6: `users[<sensitive>][<sensitive>]` is unknown and the engine drops it; the attributes are: admin",
		"src/main.tf:1: `region` is missing, expected string; the variable has no default",
	})
}

func TestStrictTurnsLapsesIntoErrors(t *testing.T) {
	in := build(t, fileMap{"src/main.tf": declare("object({ a = number })"), "v.yml": "v: 1\nv:\n  a: 1\n  other: 2\nunused: 1\n"}, "v.yml")
	want := []string{"`v` is set twice, lines 1 and 2", "`v.other` is unknown"}
	prepared := prepare(t, in)
	mentions(t, prepared.Warnings, want...)
	assert.Equal(t, passed(t, prepared), `{"unused":1,"v":{"a":1,"other":2}}`)
	in.Strict = true
	mentions(t, refusal(t, in), want...)
}

func TestNothingIsRefusedThatTheEngineMightAccept(t *testing.T) {
	number := declare("number")
	for name, c := range map[string]struct {
		files  fileMap
		vars   string
		adjust func(*Input)
	}{
		"default":               {files: fileMap{"src/main.tf": `variable "v" { default = null }`}},
		"null":                  {files: fileMap{"src/main.tf": number}, vars: `{"v": null}`},
		"null gives default":    {files: fileMap{"src/main.tf": "variable \"v\" {\n nullable = false\n default = 1\n}"}, vars: `{"v": null}`},
		"quoted scalars":        {files: fileMap{"src/main.tf": declare("tuple([number, bool])")}, vars: `{"v": ["5", "true"]}`},
		"quoted type":           {files: fileMap{"src/main.tf": declare(`"map"`)}, vars: `{"v": {"a": [1]}}`},
		"bare list":             {files: fileMap{"src/main.tf": declare("list")}, vars: `{"v": [{}]}`},
		"type of the future":    {files: fileMap{"src/main.tf": declare("stream(string)")}, vars: `{"v": 1}`},
		"overridden value":      {files: fileMap{"src/main.tf": number, "src/terraform.tfvars": `v = "x"`}, vars: `{"v": 1}`},
		"overridden type":       {files: fileMap{"src/main.tf": number, "src/a_override.tf": declare("string")}, vars: `{"v": "x"}`},
		"overridden default":    {files: fileMap{"src/main.tf": number, "src/override.tf.json": `{"variable": {"v": {"default": 1}}}`}},
		"ignored files":         {files: fileMap{"src/.main.tf": number, "src/main.tf~": number, "src/main.tofu": number, "src/main.json": number}},
		"expression":            {files: fileMap{"src/main.tf": declare("list(number)"), "src/terraform.tfvars": `v = [for n in [1] : n * 2]`}},
		"computed key":          {files: fileMap{"src/main.tf": declare("object({ a = number })"), "src/terraform.tfvars": `v = { ("a") = 1 }`}},
		"unreadable module":     {files: fileMap{"src/main.tf": number, "src/override.tf": `variable "v" { ?`}, vars: `{"v": "x"}`},
		"unreadable var file":   {files: fileMap{"src/main.tf": number, "src/terraform.tfvars": `v = ?`}},
		"Latin-1 in a comment":  {files: fileMap{"src/main.tf": number, "src/terraform.tfvars": "# caf\xe9\nv = 1"}},
		"byte order mark":       {files: fileMap{"src/main.tf": number, "src/terraform.tfvars": byteOrderMark + "v = 1"}},
		"shadowed by .tofu":     {files: fileMap{"src/main.tf": number, "src/main.tofu": ""}, adjust: func(in *Input) { in.Module = load(*in, module.OpenTofu) }},
		"remote workspace":      {files: fileMap{"src/main.tf": number}, adjust: func(in *Input) { in.MayBeUnset = true }},
		"TF_VAR":                {files: fileMap{"src/main.tf": number}, adjust: func(in *Input) { in.Env = environ.Of(map[string]string{"TF_VAR_v": ""}) }},
		"-var-file in the args": {files: fileMap{"src/main.tf": number}, adjust: func(in *Input) { in.Env = environ.Of(map[string]string{"TF_CLI_ARGS_plan": "-var-file=x"}) }},
		"-var in the args": {files: fileMap{"src/main.tf": number}, vars: `{"v": "x"}`,
			adjust: func(in *Input) { in.Env = environ.Of(map[string]string{"TF_CLI_ARGS": "-no-color '-var' v=1"}) }},
	} {
		t.Run(name, func(t *testing.T) {
			in := build(t, c.files)
			in.Strict = true
			if c.vars != "" {
				in.ParamsVars = raw(t, c.vars)
			}
			if c.adjust != nil {
				c.adjust(&in)
			}
			prepare(t, in)
		})
	}
}

func TestDeclarationsInEveryKindOfFile(t *testing.T) {
	in := build(t, fileMap{
		"src/a.tf":        "variable \"a\" {\n type = \"list\"\n ephemeral = true\n}",
		"src/b.tf.json":   `{"variable": {"b": {"type": "set(string)", "ephemeral": true}}}`,
		"src/b.tofu.json": `{"variable": {"c": {"ephemeral": true}}}`,
		"src/a.tofu.json": `{"variable": {"d": {"ephemeral": false}}}`,
	})
	in.Env = environ.Of(map[string]string{"TF_CLI_ARGS": "-variety"})
	mentions(t, refusal(t, in), "`a` is missing, expected list(any)", "`b` is missing, expected set(string)")
	assert.Equal(t, in.Module.EphemeralVariables(), []string{"a", "b"})
	in.Module = load(in, module.OpenTofu)
	mentions(t, refusal(t, in), "`a` is missing", "`c` is missing", "`d` is missing")
	assert.Equal(t, in.Module.EphemeralVariables(), []string{"a", "c"})
}

func TestGeneratedFiles(t *testing.T) {
	in := build(t, fileMap{"src/main.tf": `variable "a" { default = 1 }`, "prod.TFVARS": "a = 1\n\nb = (\n 2\n)\nc = 3\nd = 4"})
	in.Feedback = FedBack(in.Module, &state.Snapshot{Outputs: map[string]state.Output{"undeclared": {}}}).OutputValues()
	assert.Equal(t, prepare(t, in).Files, nil)

	in.VarFiles, in.SourceVars = []string{"prod.TFVARS"}, raw(t, `{"e": {"f": "<1>", "g": [18446744073709551616]}}`)
	in.Only = func(name string) bool { return name != "a" && name != "c" }
	var contents []string
	for _, path := range prepare(t, in).Files {
		info, err := os.Stat(path)
		assert.Must(t, err)
		assert.Equal(t, info.Mode(), 0o600)
		content, err := os.ReadFile(path)
		assert.Must(t, err)
		contents = append(contents, string(content))
	}
	assert.Equal(t, contents, []string{
		"{\n  \"e\": {\n    \"f\": \"<1>\",\n    \"g\": [\n      18446744073709551616\n    ]\n  }\n}\n",
		"\n\nb = (\n 2\n)\n\nd = 4\n",
	})
}

func TestMissingFiles(t *testing.T) {
	in := build(t, fileMap{"src/main.tf": declare("string")}, "gone.yml", "src")
	in.FromFiles = map[string]string{"v": "absent"}
	_, err := Prepare(in)
	mentions(t, details(t, err), "gone.yml: no such file or directory (`var_files`)", "src: this is not a regular file", "absent: no such file or directory (`vars_from_files.v`)")
	assert.Equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestOnly(t *testing.T) {
	in := build(t, fileMap{"src/main.tf": declare("string") + `variable "n" { type = number }` + "\n" + `variable "unset" {}`}, "gone.yml")
	in.Only = func(name string) bool { return name == "v" }
	in.FromFiles = map[string]string{"n": "absent"}
	_, err := Prepare(in)
	mentions(t, details(t, err), "gone.yml: no such file", "`v` is missing")
	assert.Equal(t, errors.Is(err, fs.ErrNotExist), true)

	in.ParamsVars = raw(t, `{"v": "x", "n": "no number"}`)
	prepared := prepare(t, in)
	assert.Equal(t, passed(t, prepared), `{"v":"x"}`)
	mentions(t, prepared.Warnings, "gone.yml: no such file")
}

func TestVarsFromFiles(t *testing.T) {
	for content, want := range map[string]string{
		"":                      `""`,
		"007\t\n":               `"007\t"`,
		byteOrderMark + "a\r\n": `"a"`,
		utf16Text("é\r\n"):      `"é"`,
		"a\nb\n":                `"a\nb\n"`,
		"a\r\nb":                `"a\r\nb"`,
	} {
		in := build(t, fileMap{"src/main.tf": declare("string"), "value": content})
		in.FromFiles = map[string]string{"v": "value"}
		assert.Equal(t, passed(t, prepare(t, in)), `{"v":`+want+`}`)
	}
	in := build(t, fileMap{"value": "a\n\xff"})
	in.FromFiles = map[string]string{"v": "value"}
	mentions(t, refusal(t, in), "value:2: this is not UTF-8")
}

func TestSecrets(t *testing.T) {
	in := build(t, fileMap{
		"src/main.tf": `variable "s" {
  sensitive = true
  default   = { a = "default" }
}
variable "e" { ephemeral = true }
variable "n" { type = number }`,
		"src/j.tf.json":        `{"variable": {"j": {"sensitive": true, "default": ["json default"]}}}`,
		"src/terraform.tfvars": `s = ["auto", 12, 12345678, true]` + "\ne = unquoted",
		"v.yml":                "s: replaced\ns: 0012345\ndb: {host: public, password: nested}\nsecret_name: public\nn: public\n",
	}, "v.yml")
	in.Env = environ.Of(map[string]string{"TF_VAR_s": `{a = "env"}`, "TF_VAR_api_token": "named", "TF_VAR_other": "public"})
	in.SourceVars, in.Feedback = raw(t, `{"e": "source", "private_key": "key"}`), raw(t, `{"e": "output"}`)
	prepared, err := Prepare(in)
	mentions(t, details(t, err), "`n` is a string", "`s` is set twice", "`s` has a leading zero")
	assert.Equal(t, prepared.Secrets, []string{
		"0012345", "12345", "12345678", "auto", "default", "env", "json default", "key", "named", "nested", "output", "replaced", "source", "unquoted", `{a = "env"}`,
	})
}

func TestSyntaxErrorsAreLeftToTheEngine(t *testing.T) {
	text := "s = [\n  \"first\",\n  \"second\"\n]\nv = \"public\"\ndb_password = \"unclosed\n"
	in := build(t, fileMap{"src/main.tf": declare("string") + `variable "s" { sensitive = true }`, "v.tfvars": text}, "v.tfvars")
	prepared := prepare(t, in)
	mentions(t, prepared.Warnings, "v.tfvars:6: invalid multi-line string")
	assert.Equal(t, prepared.Secrets, []string{"first", "second", "unclosed"})
	content, err := os.ReadFile(prepared.Files[0])
	assert.Must(t, err)
	assert.Equal(t, string(content), text)

	in.Only = func(string) bool { return false }
	assert.Equal(t, prepare(t, in).Files, nil)
}
