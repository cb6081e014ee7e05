package vars

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclparse"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/module"
)

// files maps paths from the build root to content. The module is in src.
type fileMap map[string]string

func build(t testing.TB, content fileMap, varFiles ...string) Input {
	t.Helper()
	root := t.TempDir()
	in := Input{BuildDir: root, OutDir: filepath.Join(root, "out"), VarFiles: varFiles}
	assert.Must(t, os.Mkdir(filepath.Join(root, "src"), 0o700))
	return with(t, in, content)
}

// with adds files to the build, and loads its module again.
func with(t testing.TB, in Input, content fileMap) Input {
	t.Helper()
	for path, text := range content {
		assert.Must(t, os.WriteFile(filepath.Join(in.BuildDir, path), []byte(text), 0o600))
	}
	in.Module = load(in, module.Terraform)
	return in
}

func load(in Input, dialect module.Dialect) *module.Module {
	dir := filepath.Join(in.BuildDir, "src")
	return module.Load(dir, in.Env.DataDir(dir), dialect)
}

func testCase(t *testing.T, name string) Input {
	t.Helper()
	in := build(t, nil)
	assert.Must(t, os.CopyFS(in.Module.Root.Path, os.DirFS(filepath.Join("testdata", name))))
	return with(t, in, nil)
}

func raw(t testing.TB, object string) (values map[string]json.RawMessage) {
	t.Helper()
	assert.Must(t, json.Unmarshal([]byte(object), &values))
	return values
}

func prepare(t testing.TB, in Input) Prepared {
	t.Helper()
	prepared, err := Prepare(in)
	assert.Must(t, err)
	return prepared
}

// passed loads the generated files as an engine does, and returns one JSON object.
func passed(t testing.TB, prepared Prepared) string {
	t.Helper()
	values := map[string]ctyjson.SimpleJSONValue{}
	for _, path := range prepared.Files {
		parse := hclparse.NewParser().ParseHCLFile
		if strings.HasSuffix(path, ".tfvars.json") {
			parse = hclparse.NewParser().ParseJSONFile
		}
		file, diags := parse(path)
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		attributes, diags := file.Body.JustAttributes()
		for name, attribute := range attributes {
			value, more := attribute.Expr.Value(nil)
			diags = diags.Extend(more)
			values[name] = ctyjson.SimpleJSONValue{Value: value}
		}
		if diags.HasErrors() {
			t.Fatal(diags)
		}
	}
	text, err := json.Marshal(values)
	assert.Must(t, err)
	return string(text)
}

func details(t testing.TB, err error) []string {
	t.Helper()
	var problem *diagnose.Problem
	if !errors.As(err, &problem) {
		t.Fatalf("want a problem, got %v", err)
	}
	return problem.Details
}

func refusal(t testing.TB, in Input) []string {
	t.Helper()
	_, err := Prepare(in)
	return details(t, err)
}

// mentions checks that there is one line for each fragment, in order.
func mentions(t testing.TB, lines []string, fragments ...string) {
	t.Helper()
	ok := len(lines) == len(fragments)
	for i := 0; ok && i < len(lines); i++ {
		ok = strings.Contains(lines[i], fragments[i])
	}
	if !ok {
		t.Errorf("got:\n  %s\nwant lines with:\n  %s", strings.Join(lines, "\n  "), strings.Join(fragments, "\n  "))
	}
}

// declare returns a module with the one variable v.
func declare(typ string) string { return "variable \"v\" {\n  type = " + typ + "\n}\n" }
