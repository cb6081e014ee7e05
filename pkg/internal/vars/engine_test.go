package vars

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/environ"
)

func eachEngine(t *testing.T, test func(*testing.T, testenv.Engine)) {
	for _, engine := range testenv.Sample(t.Name(), testenv.Supported) {
		t.Run(engine.String(), func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

// run applies or plans a module that needs no provider.
func run(t *testing.T, engine testenv.Engine, in Input, varFiles []string, args ...string) (string, error) {
	args = append(args, "-no-color", "-input=false")
	for _, path := range varFiles {
		args = append(args, "-var-file="+path)
	}
	env := in.Env.With(testenv.Offline(t))
	out, err := engine.Try(t.Context(), t, in.Module.Root.Path, env.List(), args...)
	if err != nil {
		out += err.Error()
	}
	return out, err
}

// evaluate returns the JSON of an expression as the engine sees it.
func evaluate(t *testing.T, engine testenv.Engine, in Input, expression string) string {
	assert.Must(t, os.WriteFile(filepath.Join(in.Module.Root.Path, "result.tf"), []byte("output \"result\" {\n value = "+expression+"\n}\n"), 0o600))
	if out, err := run(t, engine, in, prepare(t, in).Files, "apply", "-auto-approve"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	data, err := os.ReadFile(filepath.Join(in.Module.Root.Path, "terraform.tfstate"))
	assert.Must(t, err)
	var state struct {
		Outputs map[string]struct{ Value json.RawMessage }
	}
	assert.Must(t, json.Unmarshal(data, &state))
	var compact bytes.Buffer
	assert.Must(t, json.Compact(&compact, state.Outputs["result"].Value))
	return compact.String()
}

func TestEngineGetsYAMLScalarsAsTyped(t *testing.T) {
	eachEngine(t, func(t *testing.T, engine testenv.Engine) {
		in := testCase(t, "yaml-scalars")
		in.VarFiles = []string{"src/vars.yml"}
		mentions(t, prepare(t, in).Warnings, "src/vars.yml:1: `account`", "src/vars.yml:2: `cluster_version`")
		assert.Equal(t, evaluate(t, engine, in, "[var.account, var.cluster_version, var.public, var.quota]"),
			`["001234567012","1.30",false,18446744073709551615]`)
	})
}

func TestEngineFollowsPrecedence(t *testing.T) {
	// Each source sets its own variable and those of all the later ones.
	names := strings.Split("abcdefghij", "")
	from := func(first int, format, separator string) string {
		var parts []string
		for _, name := range names[first:] {
			parts = append(parts, fmt.Sprintf(format, name, first))
		}
		return strings.Join(parts, separator)
	}
	object := func(first int) string { return "{" + from(first, `"%s": "%d"`, ",") + "}" }
	eachEngine(t, func(t *testing.T, engine testenv.Engine) {
		in := build(t, fileMap{
			"src/main.tf":               from(0, `variable "%[1]s" { type = number }`, "\n"),
			"src/terraform.tfvars":      from(1, "%s = %d", "\n"),
			"src/terraform.tfvars.json": object(2),
			"src/a.auto.tfvars":         from(3, "%s = %d", "\n"),
			"z.tfvars":                  from(7, "%s = %d", "\n"),
			"a.yml":                     from(8, "%s: %d", "\n"),
			"value":                     "9\n",
		}, "z.tfvars", "a.yml")
		in.Env = environ.Of(map[string]string{"TF_VAR_a": "0", "TF_VAR_b": "0", "TF_VAR_j": "0"})
		in.Feedback, in.SourceVars, in.ParamsVars = raw(t, object(4)), raw(t, object(5)), raw(t, object(6))
		in.FromFiles = map[string]string{"j": "value"}
		assert.Equal(t, evaluate(t, engine, in, "["+from(0, "var.%[1]s", ",")+"]"), "[0,1,2,3,4,5,6,7,8,9]")
	})
}

func TestEngineGetsTextAsText(t *testing.T) {
	const text = "${file(\"x\")} $${a} %{ if true }\"quoted\" \\ \\n\n\t<&> é😀 \u0600"
	quoted, err := json.Marshal(text)
	assert.Must(t, err)
	object := fmt.Sprintf("{%s:%[1]s}", quoted)
	eachEngine(t, func(t *testing.T, engine testenv.Engine) {
		in := build(t, fileMap{"src/main.tf": "variable \"a\" {}\nvariable \"b\" {}\nvariable \"c\" {}", "v.yml": "b: " + object, "value": text}, "v.yml")
		in.ParamsVars, in.FromFiles = raw(t, `{"a":`+object+"}"), map[string]string{"c": "value"}
		assert.Equal(t, evaluate(t, engine, in, "[var.a, var.b, var.c]"), fmt.Sprintf("[%s,%[1]s,%s]", object, quoted))
	})
}

func TestEngineRejectsTheAutoFilesThatWeRefuse(t *testing.T) {
	eachEngine(t, func(t *testing.T, engine testenv.Engine) {
		content := fileMap{
			"src/a.auto.tfvars":      utf16Text("v = 1\n"),
			"src/b.auto.tfvars.json": byteOrderMark + `{"v": 1}`,
			"src/c.auto.tfvars.json": "",
			"src/d.auto.tfvars":      `{"v": 1}`,
		}
		in := build(t, content)
		mentions(t, refusal(t, in), "save it as UTF-8", "byte order mark", "empty JSON", "add .json")
		assert.Must(t, os.WriteFile(filepath.Join(in.Module.Root.Path, "main.tf"), []byte(declare("number")), 0o600))
		out, _ := run(t, engine, in, nil, "plan")
		for path := range content {
			assert.Equal(t, strings.Contains(out, "on "+filepath.Base(path)+" line 1"), true)
		}
	})
}

var blamedVariable = regexp.MustCompile(`var(?:\.|iable\s+")(v\d+)`)

func TestEngineConfirmsVerdicts(t *testing.T) {
	eachEngine(t, func(t *testing.T, engine testenv.Engine) {
		const samples = 150
		var module, values strings.Builder
		ours, drawn := map[string]bool{}, map[string]sample{}
		scratch := build(t, nil, "f")
		for seed := range samples {
			name, s := fmt.Sprintf("v%d", seed), drawSample(seed, engine != testenv.Terraform013)
			if _, decided := s.converts(t); !decided {
				continue
			}
			ours[name], drawn[name] = s.verdict(t, scratch, "v = "+s.hcl()) != nil, s
			fmt.Fprintf(&module, "variable %q {\n type = %s\n}\n", name, s.typ)
			fmt.Fprintf(&values, "%s = %s\n", name, s.hcl())
		}
		out, _ := run(t, engine, build(t, fileMap{"src/main.tf": module.String(), "src/terraform.tfvars": values.String()}), nil, "plan")
		blamed := map[string]bool{}
		for _, match := range blamedVariable.FindAllStringSubmatch(out, -1) {
			blamed[match[1]] = true
		}
		if len(blamed) == 0 {
			t.Fatalf("the engine refused no variable:\n%.2000s", out)
		}
		for name, s := range drawn {
			if ours[name] != blamed[name] {
				t.Errorf("%s: we refuse: %t, the engine refuses: %t\n%s\n%s", name, ours[name], blamed[name], s.typ, s.json(t))
			}
		}
	})
}

func TestMixturesThatAnOldEngineAcceptsOnlyWarn(t *testing.T) {
	for typ, value := range map[string]string{
		"list(list(any))":              `[[],[{"a":"b"}]]`,
		"list(object({a = set(any)}))": `[{"a":[]},{"a":[{"a":null,"b":"c"}]}]`,
	} {
		in := build(t, fileMap{"src/main.tf": declare(typ)})
		in.ParamsVars = raw(t, `{"v":`+value+"}")
		prepared := prepare(t, in)
		mentions(t, prepared.Warnings, "`v` mixes elements")
		if out, err := run(t, testenv.Terraform013, in, prepared.Files, "plan"); err != nil {
			t.Errorf("%s: %v\n%.2000s", typ, err, out)
		}
	}
}
