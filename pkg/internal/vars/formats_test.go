package vars

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"terraform-resource/internal/assert"
	"terraform-resource/pkg/internal/state"
)

func encoded(as encoding.Encoding) func(string) string {
	return func(text string) string {
		out, err := as.NewEncoder().String(text)
		if err != nil {
			panic(err)
		}
		return out
	}
}

var utf16Text = encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))

// savings are the ways in which editors and shells save a text.
var savings = map[string]func(string) string{
	"clean":            func(text string) string { return text },
	"BOM":              func(text string) string { return byteOrderMark + text },
	"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
	"CR":               strings.NewReplacer("\n", "\r").Replace,
	"no last line end": func(text string) string { return strings.TrimSuffix(text, "\n") },
	"UTF-16":           utf16Text,
	"UTF-16BE":         encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"UTF-16, no BOM":   encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"UTF-16BE, no BOM": encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"UTF-32":           encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		"UTF-32BE":         encoded(utf32.UTF32(utf32.BigEndian, utf32.UseBOM)),
		"UTF-32, no BOM":   encoded(utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)),
		"Latin-1":          func(text string) string { return "\xe9" + text },
		"two BOMs":         func(text string) string { return byteOrderMark + byteOrderMark + text },
		"Latin-1 and BOM":  func(text string) string { return byteOrderMark + "\xe9" + text },
	} {
		t.Run(name, func(t *testing.T) {
			const want = "f:1: this is not UTF-8 text; save the file as UTF-8"
			in := build(t, fileMap{"f": save("a.b: 1\n"), "f.tfvars": save("v = 1\n")}, "f", "f.tfvars")
			in.FromFiles = map[string]string{"v": "f"}
			mentions(t, refusal(t, in), want, "f.tfvars:1: this is not UTF-8", want)
			_, err := ReadImports(in.BuildDir, []string{"f"})
			mentions(t, details(t, err), want)
			_, err = ReadName(in.BuildDir, "env_name_file", "f")
			mentions(t, details(t, err), "f: this is not UTF-8 text; save the file as UTF-8")
		})
	}
}

func TestAReplacementCharacterThatWasTypedIsKept(t *testing.T) {
	assert.Equal(t, passed(t, prepare(t, build(t, fileMap{"f": "v: \uFFFD"}, "f"))), "{\"v\":\"\uFFFD\"}")
}

func TestStrayCRNeverChangesAVariable(t *testing.T) {
	assert.Equal(t, passed(t, prepare(t, build(t, fileMap{"f": "# note\rv: 1\r"}, "f"))), `{"v":1}`)
	mentions(t, refusal(t, build(t, fileMap{"f.tfvars": "# note\rv = 1\r"}, "f.tfvars")), "f.tfvars:1: a line ends in a stray CR")
	mentions(t, refusal(t, build(t, fileMap{"f": "v = <<E\r\r\na\r\r\nE\r\r\n"}, "f")), "f:1: a line ends in a stray CR")
}

func TestVarFilesHoweverSavedAndNamed(t *testing.T) {
	const (
		hclText  = "# note\nn = 1\nv = <<EOT\né: 😀/\nEOT\n"
		yamlText = "---\n# note\nv: |\n  é: 😀/\nn: 1\n---\n"
		jsonText = "{\n\t\"v\": \"é: \\ud83d\\ude00\\/\\n\",\n\t\"n\": 1\n}\n"
	)
	for _, c := range []struct{ name, text string }{
		{"v.tfvars", hclText}, {"v.TFVARS", hclText}, {"v", hclText}, {"v.yml", yamlText}, {"v.YAML", yamlText}, {"v", yamlText},
		{"v.json", jsonText}, {"v.tfvars.json", jsonText}, {"v.tfvars", jsonText}, {"v", jsonText},
	} {
		for saving, save := range savings {
			t.Run(c.name+" "+saving, func(t *testing.T) {
				in := build(t, fileMap{"src/main.tf": declare("string"), c.name: save(c.text)}, c.name)
				if saving == "CR" && c.text == hclText {
					mentions(t, refusal(t, in), c.name+":1: a line ends in a stray CR")
					return
				}
				assert.Equal(t, passed(t, prepare(t, in)), `{"n":1,"v":"é: 😀/\n"}`)
			})
		}
	}
}

func TestEmptyVarFiles(t *testing.T) {
	for _, name := range []string{"v.tfvars", "v.yml", "v.json"} {
		for _, text := range []string{"", "\n", " \t\r\n", "# none\n", "{}", byteOrderMark, utf16Text("\r\n")} {
			assert.Equal(t, prepare(t, build(t, fileMap{name: text}, name)).Files, nil)
		}
	}
}

func TestYAMLScalars(t *testing.T) {
	for _, c := range []struct{ typ, typed, want, notice string }{
		{"string", "012345670123", `"012345670123"`, "read it as a number"},
		{"string", "1.10", `"1.10"`, "read it as a number"},
		{"string", "1e3", `"1e3"`, "read it as a number"},
		{"string", "123456789012345678901", `"123456789012345678901"`, "read it as a number"},
		{"string", "no", `"no"`, "read it as a bool"},
		{"string", "1.5", `"1.5"`, ""},
		{"string", "true", `"true"`, ""},
		{"list(string)", "[True, TRUE, False, FALSE, tRUE, 'True']", `["true","true","false","false","tRUE","True"]`, ""},
		{"string", "2024-01-02", `"2024-01-02"`, ""},
		{"string", "~", `null`, ""},
		{"string", "!!binary aGk=", `"hi"`, ""},
		{"string", "!x y", `"y"`, "YAML tag"},
		{"map(list(object({ a = string })))", "{k: [{a: 0x1F}]}", `{"k":[{"a":"0x1F"}]}`, "`v.k[0].a` is declared a string"},
		{"tuple([string, bool, number])", "[&x 1, Off, *x]", `["1",false,1]`, ""},
		{"list(number)", "[0x1F, 0o17, 1_000, +.5, 5., -1e3, 1.10]", `[31,15,1000,0.5,5,-1000,1.1]`, ""},
		{"number", "123456789012345678901", `123456789012345678901`, "rounded it"},
		{"number", "089", `89`, "leading zero"},
		{"any", "[yes, n, 'on', 1.10, 12:30, 1.2.3, _1, !!str 5]", `[true,false,"on",1.1,"12:30","1.2.3","_1","5"]`, ""},
		{"any", "0x52908400098527886E0F7030069857D2", `"0x52908400098527886E0F7030069857D2"`, ""},
		{"any", "{on: 1, 80: 2}", `{"80":2,"on":1}`, "`v.on` keeps its key as typed"},
		{"any", "{<<: [{a: 1, b: 1}, {a: 2, c: 2}], b: 3}", `{"a":1,"b":3,"c":2}`, ""},
		{"any", "{a: 1, <<: {a: 2}}", `{"a":1}`, "wins over the `<<`"},
	} {
		t.Run(c.typ+" "+c.typed, func(t *testing.T) {
			prepared := prepare(t, build(t, fileMap{"src/main.tf": declare(c.typ), "v.yml": "v: " + c.typed}, "v.yml"))
			assert.Equal(t, passed(t, prepared), `{"v":`+c.want+`}`)
			if c.notice == "" {
				mentions(t, prepared.Warnings)
			} else {
				mentions(t, prepared.Warnings, c.notice)
			}
		})
	}
}

func aliasBomb(leaf string, levels int) string {
	text := "a0: &a0 " + leaf + "\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	return text
}

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestRefusedVarFiles(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"two documents":  {"v: 1\n---\nv: 2\n", "f:2: a second YAML document"},
		"leading zero":   {"\nv: 0644\n", "f:2: `v` has a leading zero"},
		"not a map":      {"- canary\n", "f:1: expected a map"},
		"bad indent":     {"a: 1\nv:\n  b: 1\n  - canary\n", "f:3: not valid YAML"},
		"tab":            {"v:\n\tb: canary\n", "f:2: not valid YAML or JSON from here on: found character that cannot start any token; YAML is indented with spaces"},
		"pasted indent":  {"v:\n\u00a0\u00a0b: canary\n", "f:2: a no-break space"},
		"pasted space":   {"a: 1\nv:\u00a0canary\nb: 1\n", "f:2: a no-break space"},
		"fence":          {"```yaml\nv: canary\n```\n", "f:1: a Markdown fence"},
		"JSON comment":   {"{\n  // canary\n  \"v\": 1\n}\n", "f:2: JSON has no comments"},
		"star":           {"a: 1\nv: *canary\n", "f:2: an alias has no anchor"},
		"template":       {"v: {{canary}}\n", "f:1: a key must be text"},
		"bad merge":      {"<<: canary\n", "f:1: `<<` needs a map"},
		"Latin-1":        {"a: 1\nv: canary\xe9\n", "f:2: this is not UTF-8"},
		"cut UTF-16":     {utf16Text("v: canary")[:9], "f:1: this is not UTF-8"},
		"large":          {strings.Repeat("#", maxFileSize+1), "f: the file is larger than 8 MiB"},
		"deep YAML":      {"v: " + nested(maxDepth+1), "f:1: values are nested more than 100"},
		"deep JSON":      {`{"v":` + nested(maxDepth+1) + "}", "f:1: values are nested more than 100"},
		"deep HCL":       {"v = " + nested(maxDepth+1), "f:1: values are nested more than 100"},
		"alias cycle":    {"v: &v [*v]", "f:1: values are nested more than 100"},
		"merge cycle":    {"v: &v {<<: *v}", "f:1: values are nested more than 100"},
		"many aliases":   {aliasBomb("x", 12), "more than 500000 values"},
		"long aliases":   {aliasBomb(strings.Repeat("x", 10_000), 4), "more than 32 MiB"},
		"many operators": {"v = " + strings.Repeat("!", maxOperators+1) + "true", "f:1: there are more than 50000 operators"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Prepare(build(t, fileMap{"src/main.tf": `variable "v" {}`, "f": c.text}, "f"))
			mentions(t, details(t, err), c.want)
			assert.Equal(t, strings.Contains(err.Error(), "canary"), false)
		})
	}
}

func TestNestingUpToTheLimit(t *testing.T) {
	deep := nested(maxDepth)
	for _, text := range []string{"v: " + deep, "v = " + deep, `{"v":` + deep + "}"} {
		assert.Equal(t, passed(t, prepare(t, build(t, fileMap{"f": text}, "f"))), `{"v":`+deep+"}")
	}
	in := build(t, nil)
	in.ParamsVars = raw(t, `{"v":[`+deep+"]}")
	mentions(t, refusal(t, in), "params.vars: `v`: values are nested more than 100")
}

func TestLongReportsAreAbridged(t *testing.T) {
	in := build(t, fileMap{"src/main.tf": declare("list(number)"), "f": "v:\n" + strings.Repeat("- x\n", maxListed+5)}, "f")
	assert.Equal(t, refusal(t, in)[maxListed:], []string{"and 5 more"})
}

func TestUpperCaseAutoFile(t *testing.T) {
	in := build(t, fileMap{"src/a.auto.TFVARS": "v = 1"})
	mentions(t, prepare(t, in).Warnings, "src/a.auto.TFVARS: the engine does not load this file")
	in.VarFiles = []string{"./src/a.auto.TFVARS"}
	mentions(t, prepare(t, in).Warnings)
}

func TestReadImports(t *testing.T) {
	for saving, save := range savings {
		t.Run(saving, func(t *testing.T) {
			in := build(t, fileMap{
				"a":      save("b.b: 012345670123\na.a[\"k\"]: no\nc.c: first\n"),
				"b.JSON": save("{\"c.c\": 1.10}\n"),
				"empty":  save(""),
			})
			imports, err := ReadImports(in.BuildDir, []string{"a", "b.JSON", "empty"})
			assert.Must(t, err)
			assert.Equal(t, imports, []state.Import{{Address: `a.a["k"]`, ID: "no"}, {Address: "b.b", ID: "012345670123"}, {Address: "c.c", ID: "1.10"}})
		})
	}
}

func TestRefusedImports(t *testing.T) {
	in := build(t, fileMap{"i.yml": "a.a:\nb.b: [1]\nc.c: 1\nc.c: 2\nd.d: 1\nd.d: 1\nname: 1\n"})
	_, err := ReadImports(in.BuildDir, []string{"i.yml", "gone"})
	mentions(t, details(t, err), "i.yml:1: `a.a` has no id", "i.yml:2: the id of `b.b` is a list",
		"i.yml:4: `c.c` is set twice, lines 3 and 4", "i.yml:7: the key is not a resource address", "gone: no such file or directory (`import_files`)")
	assert.Equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestReadName(t *testing.T) {
	for saving, save := range savings {
		t.Run(saving, func(t *testing.T) {
			in := build(t, fileMap{"name": save(" my env\n\n"), "blank": save(" \n"), "two": save("a\nb\n")})
			name, err := ReadName(in.BuildDir, "env_name_file", "name")
			assert.Must(t, err)
			assert.Equal(t, name, "my env")
			for path, want := range map[string]string{"blank": "the file is empty", "two": "the file has more than one line", "gone": "no such file"} {
				_, err := ReadName(in.BuildDir, "env_name_file", path)
				mentions(t, details(t, err), path+": "+want)
				assert.Equal(t, strings.Contains(err.Error(), "`env_name_file`"), true)
				assert.Equal(t, errors.Is(err, fs.ErrNotExist), path == "gone")
			}
		})
	}
}
