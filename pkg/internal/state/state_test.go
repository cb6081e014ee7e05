package state

import (
	"errors"
	"flag"
	"io"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

const head = `{"version": 4, "terraform_version": "1.5.7", "serial": 3, "lineage": "l",`

func TestDecodeStopsEarly(t *testing.T) {
	cut := func(text string) io.Reader {
		return io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("read too far")))
	}
	if s, err := Decode(cut(head), Head); err != nil || s.Serial != 3 || s.Lineage != "l" {
		t.Errorf("head: %+v, %v", s, err)
	}
	if s, err := Decode(cut(head+`"outputs": {"a": {"value": 1.10}},`), Outputs); err != nil || s.Outputs["a"].Text() != "1.10" {
		t.Errorf("outputs: %+v, %v", s, err)
	}
	if _, err := Decode(cut(head+`"outputs": {},`), Whole); !errors.Is(err, ErrDamaged) {
		t.Errorf("whole: %v", err)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for text, want := range map[string]error{
		" \n":                         ErrEmpty,
		`{"version": 3, "serial": 1}`: ErrFormat,
		`{"serial": 1, "lineage": "l", "encrypted_data": "x"}`: ErrEncrypted,
		`{"serial": 1, "lineage": "l"}`:                        ErrDamaged,
		`<html>`:                                               ErrDamaged,
		head + `"resources": [{"provider": "nonsense"}]}`:      ErrDamaged,
	} {
		if _, err := Decode(strings.NewReader(text), Whole); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}

func TestProviderSpellings(t *testing.T) {
	for text, want := range map[string]string{
		`provider.aws`:                                            "-/aws",
		`provider.aws.west`:                                       "-/aws",
		`module.provider.provider.google-beta`:                    "-/google-beta",
		`provider.terraform`:                                      "terraform.io/builtin/terraform",
		`provider["registry.terraform.io/-/aws"].west`:            "registry.terraform.io/-/aws",
		`module.a.module.b.provider["registry.opentofu.org/-/x"]`: "registry.opentofu.org/-/x",
		`provider["example.com:8443/acme/x"].each["a.b"]`:         "example.com:8443/acme/x",
	} {
		if got, err := parseProviderConfig(text); err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestReplacements(t *testing.T) {
	parse := func(text string) Provider {
		p, err := ParseProvider(text)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	const host = TerraformRegistry + "/"
	for name, c := range map[string]struct {
		provider, want string
		sources        []string
		from, to       string
	}{
		"published":                  {provider: "google-beta", want: host + "hashicorp/google-beta"},
		"built in":                   {provider: "-/terraform", want: "terraform.io/builtin/terraform"},
		"never guessed":              {provider: "cloudflare", want: "error"},
		"a fork wins over the table": {provider: "aws", sources: []string{"Acme/AWS", host + "acme/aws", "hashicorp/google"}, want: host + "acme/aws"},
		"ambiguous":                  {provider: "aws", sources: []string{"acme/aws", "hashicorp/aws"}, want: "error"},
		"an entry settles it":        {provider: "aws", sources: []string{"acme/aws", "hashicorp/aws"}, from: host + "-/aws", to: "x.example/a/b", want: "x.example/a/b"},
		"legacy, then moved":         {provider: "x", sources: []string{"old/x"}, from: "old/x", to: "new/x", want: host + "new/x"},
		"current and left alone":     {provider: host + "old/x"},
		"on a private registry":      {provider: "x.example/old/x", from: "old/x", to: "new/x"},
	} {
		var requirements []Requirement
		for _, source := range c.sources {
			requirements = append(requirements, Requirement{Source: source})
		}
		var migrations []Migration
		if c.from != "" {
			migrations = []Migration{{parse(c.from), parse(c.to)}}
		}
		all, err := Replacements(&Snapshot{Resources: []Resource{{Provider: parse(c.provider)}}}, requirements, migrations, TerraformRegistry)
		got := ""
		for _, r := range all {
			got += r.To.String()
		}
		if err != nil {
			got = "error"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnyTextSurvivesTheShell(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("'\"\\$`(){}!#;&|*\n\r\t aé世"))).Draw(t, "text")
		var script strings.Builder
		if _, err := withOutputs(t, map[string]any{"a": text}).WriteShellScript(&script); err != nil {
			t.Fatal(err)
		}
		got, err := exec.Command("sh", "-c", script.String()+`printf %s "$a"`).Output()
		if err != nil || string(got) != text {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestShellScriptLeavesOut(t *testing.T) {
	var script strings.Builder
	omitted, err := withOutputs(t, map[string]any{"a-b": "dash", "a_b": "exact", "nul": "\x00", "x;y": true}).WriteShellScript(&script)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"a_b='exact'\nx_y='true'\n", "a-b", "nul"}, append([]string{script.String()}, omitted...)); diff != "" {
		t.Error(diff)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(head + `"outputs": {"a": {"value": [1e400], "sensitive": true}}, "resources": [{"provider": "provider.a", "instances": [{"index_key": "k"}]}]}`)
	f.Add(`{"resources": null, "lineage": "l", "serial": 18446744073709551615, "version": 4} Warning: x`)
	f.Add(`{"version": 4, "resources": {}}`)
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := Decode(strings.NewReader(text), Whole)
		if err != nil {
			if !errors.Is(err, ErrEmpty) && !errors.Is(err, ErrEncrypted) && !errors.Is(err, ErrFormat) && !errors.Is(err, ErrDamaged) {
				t.Fatalf("an error that may quote the state: %v", err)
			}
			return
		}
		if _, err := Decode(strings.NewReader(text), Head); err != nil {
			t.Fatalf("the whole decodes, but not its head: %v", err)
		}
		if err := SameObjects(whole, whole); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzParseProvider(f *testing.F) {
	for _, seed := range []string{"aws", "-/aws", "Hashicorp/AWS", "registry.opentofu.org/-/x", "h:1/a/b", "/a/b", "a//", "-/-"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParseProvider(text)
		if err != nil {
			return
		}
		if again, err := ParseProvider(p.String()); err != nil || again != p {
			t.Fatalf("%q gives %v, and that gives %v, %v", text, p, again, err)
		}
	})
}
