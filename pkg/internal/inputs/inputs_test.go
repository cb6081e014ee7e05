package inputs

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/module"
	"terraform-resource/pkg/internal/plan"
)

// watch starts to watch the module in repo/tf of a new build directory.
func watch(t *testing.T, sources ...fileMap) (build string, w *Watcher) {
	t.Helper()
	build = t.TempDir()
	for _, source := range sources {
		source.Write(t, build)
	}
	return build, watchPipeline(t, build, Pipeline{})
}

func watchPipeline(t *testing.T, build string, pipeline Pipeline) *Watcher {
	t.Helper()
	dir := filepath.Join(build, "repo/tf")
	w, err := Watch(module.Load(dir, environ.Environ{}.DataDir(dir), module.Terraform), build, pipeline)
	assert.Must(t, err)
	return w
}

func finish(t *testing.T, w *Watcher, planned plan.Summary) plan.Inputs {
	t.Helper()
	in, _, err := w.Finish(planned)
	assert.Must(t, err)
	return in
}

var checkout = fileMap{
	"repo/tf/README.md": "", "repo/tf/a.txt": "", "repo/tf/key.json": "", "repo/tf/prod.tfvars": "",
	"repo/tf/t/x.tpl": "", "repo/tf/t/y.txt": "", "repo/tf/t/sub/z.tpl": "", "repo/tf/t/.git/HEAD": "",
	"repo/tf/.terraform/environment": "x", "repo/shared/s.txt": "", "creds/key": "",
	"terraform/name": "", "terraform/metadata": "",
}

func TestWhichFilesAreInputs(t *testing.T) {
	use := func(expr string) string { return fmt.Sprintf("resource \"r\" \"r\" {\n v = %s\n}\n", expr) }
	const (
		provider = "provider \"p\" { key = %s }\n"
		inT      = "tf/t/sub/z.tpl tf/t/x.tpl tf/t/y.txt"
	)
	// Expectations leave out "repo/" and configuration. ~ marks a file whose content is not kept.
	for name, c := range map[string]struct {
		main, want string
		more       fileMap
	}{
		"no reads":        {main: use(`"a.txt"`)},
		"path.module":     {main: use(`file("${path.module}/a.txt")`), want: "tf/a.txt"},
		"outside source":  {main: use(`filemd5("${path.cwd}/../shared/s.txt")`), want: "shared/s.txt"},
		"outside build":   {main: use(`[file("/etc/passwd"), file("~/.ssh/id"), file("../../../${r.x.id}")]`)},
		"functions":       {main: use(`[file(format("%s/%s.txt", abspath(path.root), lower("A"))), file(join("/", ["t", "y.txt"]))]`), want: "tf/a.txt tf/t/y.txt"},
		"planned value":   {main: `variable "path" { default = "a.txt" }` + "\n" + use(`file(var.path)`), want: "tf/t/y.txt"},
		"no plan value":   {main: `variable "other" { default = "x.tpl" }` + "\n" + use(`file("t/${var.other}")`), want: inT},
		"workspace":       {main: use(`file("t/${terraform.workspace}.tpl")`), want: "tf/t/x.tpl"},
		"suffix":          {main: use(`file("${path.module}/${r.x.id}.tpl")`), want: "tf/t/sub/z.tpl tf/t/x.tpl"},
		"prefix":          {main: use(`file("t/y${r.x.id}")`), want: "tf/t/y.txt"},
		"either":          {main: use(`file(r.x.ok ? "a.txt" : "t/x.tpl")`), want: "tf/a.txt tf/t/x.tpl"},
		"map in a local":  {main: `locals { m = { a = "a.txt", b = "t/y.txt" } }` + "\n" + use(`file(lookup(local.m, "b", null))`), want: "tf/t/y.txt"},
		"unused local":    {main: `locals { x = file("a.txt") }`, want: "tf/a.txt"},
		"cycle":           {main: "locals {\n a = local.b\n b = local.a\n}\n" + use(`file("t/${local.a}")`), want: inT},
		"presence":        {main: use(`fileexists("a.txt")`), want: "~tf/a.txt"},
		"fileset":         {main: use("filemd5(\"${path.module}/${each.value}\")\n for_each = fileset(path.module, \"t/*.{tpl,txt}\")"), want: "tf/t/x.tpl tf/t/y.txt"},
		"for over a set":  {main: use(`{ for k, f in fileset("t", "**/*.tpl") : f => file("t/${k}") }`), want: "tf/t/sub/z.tpl tf/t/x.tpl"},
		"each.key":        {main: use("file(\"${each.key}.txt\")\n for_each = toset([\"a\"])"), want: "tf/a.txt"},
		"dynamic":         {main: use("1\n dynamic \"d\" {\n for_each = [\"a.txt\"]\n content { v = file(d.value) }\n}"), want: "tf/a.txt"},
		"argument":        {main: `data "d" "d" { out = "a.txt" }` + "\n" + use(`filesha1(data.d.d.out)`), want: "tf/a.txt"},
		"write-only":      {main: use("1\n password_wo = file(\"key.json\")"), want: "~tf/key.json"},
		"provider":        {main: fmt.Sprintf(provider, `file("key.json")`)},
		"ephemeral":       {main: `ephemeral "e" "e" { v = file("key.json") }`},
		"provisioner":     {main: use("1\n provisioner \"x\" {\n v = file(\"a.txt\")\n connection { key = file(\"key.json\") }\n}"), want: "tf/a.txt"},
		"both uses":       {main: fmt.Sprintf(provider, `file("key.json")`) + use(`file("key.json")`), want: "tf/key.json"},
		"shared local":    {main: `locals { c = { k = jsondecode(file("key.json")), a = file("a.txt") } }` + "\n" + fmt.Sprintf(provider, "local.c.k.id") + use("local.c.a"), want: "tf/a.txt"},
		"nothing known":   {main: fmt.Sprintf(provider, `file("key.json")`) + use(`file(r.x.path)`), want: "shared/s.txt tf/a.txt " + inT},
		"key by name":     {main: fmt.Sprintf(provider, `"key.json"`) + use(`file(r.x.path)`), want: "shared/s.txt tf/a.txt " + inT},
		"key by suffix":   {main: fmt.Sprintf(provider, `file("${r.x.id}.json")`) + use(`file(r.x.path)`), want: "shared/s.txt tf/a.txt " + inT},
		"key unknown":     {main: fmt.Sprintf(provider, `file(r.x.key)`) + use(`file("t/sub/${r.x.path}")`), want: "~tf/t/sub/z.tpl"},
		"key anywhere":    {main: fmt.Sprintf(provider, `file(r.x.key)`) + use(`file("${r.x.id}.txt")`), want: "~shared/s.txt ~tf/a.txt ~tf/t/y.txt"},
		"only a suffix":   {main: use(`file("${r.x.id}.txt")`), want: "shared/s.txt tf/a.txt tf/t/y.txt"},
		"only the module": {main: use(`file("${path.module}/${r.x.path}")`), want: "shared/s.txt tf/a.txt ~tf/key.json " + inT},
		"local-exec":      {main: use("1\n provisioner \"local-exec\" {}"), want: "tf/a.txt ~tf/key.json " + inT, more: fileMap{"repo/tf/docs/usage.md": ""}},
		"remote-exec":     {main: use("1\n provisioner \"remote-exec\" {}")},
		"removed":         {main: fmt.Sprintf(provider, `["key.json", "t"]`) + "removed {\n provisioner \"local-exec\" {}\n}", want: "tf/a.txt " + inT},
		"child's scripts": {
			main: `module "c" { source = "../shared" }`, want: "shared/s.txt",
			more: fileMap{"repo/shared/main.tf.json": `{"check": {"c": {"data": {"external": {"e": {"program": ["./run"]}}}}}}`},
		},
		"build directory": {main: fmt.Sprintf(provider, `file("../../creds/key")`) + use(`file("../../${r.x.path}.txt")`), want: "~shared/s.txt ~tf/a.txt ~tf/t/y.txt"},
		"get directory":   {main: use(`file("../../${r.x.path}/metadata")`)},
		"template": {
			main: use(`templatefile("outer", { dir = "t" })`), want: "tf/outer tf/t/y.txt",
			more: fileMap{"repo/tf/outer": `${file("${dir}/y.txt")} ${templatefile("outer", {})}`},
		},
		"JSON": {
			want: "tf/a.txt",
			more: fileMap{"repo/tf/x.tf.json": `{"//": "c", "resource": {"r": {"r": {"v": ["say \"${file(\"${path.module}/a.txt\")}\"\n"],
			  "connection": {"key": "${file(\"key.json\")}"}}}}}`},
		},
		"override": {main: use(`file("a.txt")`), more: fileMap{"repo/tf/override.tf": use(`file("t/y.txt")`)}, want: "tf/t/y.txt"},
		"child": {
			main: "module \"c\" {\n source = \"../shared\"\n given = [{ name = \"a.txt\" }]\n key = file(\"key.json\")\n}\n" + use("file(module.c.out)"),
			want: "shared/s.txt tf/a.txt tf/t/x.tpl tf/t/y.txt",
			more: fileMap{"repo/shared/main.tf": `
				variable "key" {}
				variable "own" { default = "s.txt" }
				variable "given" { type = list(object({ name = string, other = optional(string, "t/x.tpl") })) }
				output "out" { value = "t/y.txt" }
				` + fmt.Sprintf(provider, "var.key") + use(`[file("${path.module}/${var.own}"), [for n in var.given[*].name : file(n)], file(var.given[0].other)]`)},
		},
		"downloaded": {
			main: "module \"c\" {\n source = \"acme/c/aws\"\n path = \"a.txt\"\n}", want: "tf/a.txt",
			more: fileMap{
				"repo/tf/.terraform/modules/modules.json": `{"Modules": [{"Key": "c", "Dir": ".terraform/modules/c"}]}`,
				"repo/tf/.terraform/modules/c/own.txt":    "",
				"repo/tf/.terraform/modules/c/main.tf":    "variable \"path\" {}\n" + use(`[file(var.path), file("${path.module}/own.txt")]`),
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, w := watch(t, checkout, c.more, fileMap{"repo/tf/main.tf": c.main})
			in := finish(t, w, plan.Summary{Variables: map[string]json.RawMessage{"path": []byte(`"t/y.txt"`)}})
			var got []string
			for _, f := range in.Files {
				if !module.IsConfiguration(filepath.Base(f.Path)) {
					got = append(got, map[bool]string{false: "~"}[f.Kept]+strings.TrimPrefix(f.Path, "repo/"))
				}
			}
			assert.Equal(t, strings.Join(got, " "), c.want)
			assert.Equal(t, in.Generated, nil)
		})
	}
}

func TestLargeInputsAreGuardedByChecksum(t *testing.T) {
	big := fileMap{"repo/tf/main.tf": `output "o" { value = filemd5("image") }`, "repo/tf/image": strings.Repeat("x", inputLimit+1)}
	build, w := watch(t, big)
	in := finish(t, w, plan.Summary{})
	assert.Equal(t, in.Files[0].Content, nil)
	assert.Equal(t, changes(t, build, "repo/tf", in), nil)

	fileMap{"repo/tf/image": "", "repo/tf/new.tf": ""}.Write(t, build)
	found := changes(t, build, "repo/tf", in)
	assert.Mentions(t, RestoreInputs(build, found), "changed  repo/tf/image")
	assert.Equal(t, changes(t, build, "repo/tf", in), found)
}

func TestIgnoredFilesAreNotGuessed(t *testing.T) {
	build := fileMap{"repo/tf/main.tf": `output "o" { value = fileset(r.x.dir, "*.json") }`}.Write(t, checkout.Write(t, t.TempDir()))
	w := watchPipeline(t, build, Pipeline{Ignored: []string{"repo/tf/key.json"}})
	in := finish(t, w, plan.Summary{})
	fileMap{"repo/tf/key.json": "rotated", "repo/tf/ci.tfvars.json": "", "repo/tf/t/new.json": ""}.Write(t, build)
	lists(t, changes(t, build, "repo/tf", in), "added    repo/tf/t/new.json")
}

func TestManyAlternativesStayQuickAndCovered(t *testing.T) {
	main := "locals {\n l0 = r.x.ok ? \"x\" : \"y\"\n"
	for i := 1; i <= 40; i++ {
		main += fmt.Sprintf("l%d = r.x.ok ? \"${local.l%[2]d}${local.l%[2]d}\" : local.l%[2]d\n", i, i-1)
	}
	_, w := watch(t, checkout, fileMap{"repo/tf/main.tf": main + `read = file("t/${local.l40}.txt")` + "\n}"})
	assert.Equal(t, finish(t, w, plan.Summary{}).Files[1].Path, "repo/tf/t/y.txt")
}
