package providers

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-resource/internal/fspath"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/diagnose"
	"terraform-resource/pkg/internal/environ"
	"terraform-resource/pkg/internal/toolchain"
)

func TestNothingConfiguredCostsNothing(t *testing.T) {
	dir := t.TempDir()
	env, err := CLIConfig(CLI{Dir: dir, Env: environ.Of(map[string]string{"A": "b"})})
	if err != nil || fmt.Sprint(env.List()) != "[A=b]" || len(glob(dir, "*")) > 0 {
		t.Errorf("got %v, %v, files %v", env, err, glob(dir, "*"))
	}
}

func TestRegistryTokens(t *testing.T) {
	eachEngine(t, testenv.Supported, func(b *build) {
		registry := testenv.StartModuleRegistry(b.t)
		maps.Copy(b.env, registry.Env)
		b.write("module.tf", fmt.Sprintf(`module "m" { source = %q }`, registry.Source))
		theirFile := b.write("cli.tfrc", fmt.Sprintf("credentials %q {\n  token = \"expired\"\n}\n"+
			"provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", registry.Host, b.unpacked(ours)))
		b.env["TF_CLI_CONFIG_FILE"] = theirFile
		wantText(b.t, stderrOf(b.try(b.t.Context())), "401")

		b.configure(CLI{Tokens: map[string]string{registry.URL + "/": testenv.RegistryToken + "\n"}})
		b.install()
		b.wantInstalled(ours)
		if info, err := os.Stat(b.env["TF_CLI_CONFIG_FILE"]); err != nil || info.Mode() != 0o600 {
			b.t.Errorf("file: %v, %v", info, err)
		}
		wantText(b.t, fmt.Sprint(b.env))
	})
}

func TestMirrorKeepsWhatTheHomeDirectoryGave(t *testing.T) {
	eachEngine(t, testenv.Supported, func(b *build) {
		registry := testenv.StartModuleRegistry(b.t)
		maps.Copy(b.env, registry.Env)
		home, cache := b.env["HOME"], b.t.TempDir()
		b.env["MY_CACHE"] = cache
		b.write(home+"/.terraformrc", "# comment\r\nplugin_cache_dir = \"${MY_CACHE}\"\r\ndisable_checkpoint = true")
		b.write(home+"/.terraform.d/credentials.tfrc.json", fmt.Sprintf(`{"credentials": {%q: {"token": %q}}}`, registry.Host, testenv.RegistryToken))
		vendored := testenv.StandIn("random", "3.7.2", testenv.Platform)
		vendored.Unpack(b.t, home+"/.terraform.d/plugins", b.prefix())
		b.require("hashicorp/null", "hashicorp/random")
		b.write("module.tf", fmt.Sprintf(`module "m" { source = %q }`, registry.Source))
		b.useMirror(b.unpacked(ours))
		b.install()
		b.wantInstalled(ours)
		b.wantInstalled(vendored)
		if !fspath.Exists(filepath.Join(cache, b.address())) {
			b.t.Error("plugin_cache_dir was lost")
		}
	})
}

func TestMirrorComesBeforeTheUsersMethods(t *testing.T) {
	eachEngine(t, testenv.Supported, func(b *build) {
		random := testenv.StandIn("random", "3.7.2", testenv.Platform)
		b.env["TF_CLI_CONFIG_FILE"] = b.write("cli.json", fmt.Sprintf(
			`{"provider_installation": {"filesystem_mirror": {"path": %q, "include": ["hashicorp/*"]}}}`, b.unpacked(replaced, random)))
		b.require("hashicorp/null", "hashicorp/random")
		b.configure(CLI{Mirror: b.unpacked(ours)})
		b.install()
		b.wantInstalled(ours)
		b.wantInstalled(random)
	})
}

func TestDevOverridesStayFirst(t *testing.T) {
	eachEngine(t, currentEngines, func(b *build) {
		b.env["TF_CLI_CONFIG_FILE"] = b.write("cli.tfrc", `provider_installation {
  dev_overrides { "example/thing" = "`+b.t.TempDir()+`" }
  direct { exclude = ["*/*"] }
}`)
		b.configure(CLI{Mirror: b.unpacked(ours)})
		b.install()
		b.wantInstalled(ours)
	})
}

func TestFilesThatEachEngineReads(t *testing.T) {
	for _, c := range []struct {
		kind        toolchain.Kind
		env         map[string]string
		files, want string
	}{
		{toolchain.Terraform, nil, ".tofurc .terraformrc .terraform.d/a.tfrc .terraform.d/b.json", ".terraformrc .terraform.d/a.tfrc"},
		{toolchain.OpenTofu, nil, ".tofurc .terraformrc", ".tofurc"},
		{toolchain.OpenTofu, nil, ".terraformrc", ".terraformrc"},
		{toolchain.OpenTofu, map[string]string{"XDG_CONFIG_HOME": "xdg"}, "xdg/opentofu/tofurc xdg/opentofu/a.tfrc", "xdg/opentofu/tofurc xdg/opentofu/a.tfrc"},
		{toolchain.Terraform, map[string]string{"TERRAFORM_CONFIG": "mine"}, "mine .terraformrc .terraform.d/a.tfrc", "mine"},
		{toolchain.Terraform, map[string]string{"TF_CLI_CONFIG_FILE": "absent"}, ".terraformrc", ""},
	} {
		b := &build{t: t, Installer: Installer{ModuleDir: t.TempDir()}}
		env := map[string]string{"HOME": b.ModuleDir}
		maps.Copy(env, c.env)
		for file := range strings.FieldsSeq(c.files) {
			b.write(file, fmt.Sprintf("from = %q", file))
		}
		all, err := lookup{env: environ.Of(env), workDir: b.ModuleDir, kind: c.kind}.load()
		var got []string
		for _, s := range all {
			got = append(got, s.values...)
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("of %s: read %v, %v", c.files, got, err)
		}
	}
}

func TestSettingsSurviveRewriting(t *testing.T) {
	const awkward = "a\"b\\c${d\"}%{e}\té"
	first, err := parseSettings([]byte("n = 5\non = true\ndoc = <<END\ntext\nEND\nlist = [\"a\", \"b\",]\nhost \"h:1\" {\n services = { \"modules.v1\" = \"u\" }\n}\n"))
	if err != nil {
		t.Fatal(err)
	}
	first = append(first, attribute("token", awkward))
	second, err := parseSettings([]byte(first.String()))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(first, second, cmp.AllowUnexported(setting{})); diff != "" || second.text("token") != awkward || len(second) != 6 {
		t.Errorf("%s\n%s", diff, second)
	}
}

func TestBadInputIsExplained(t *testing.T) {
	b := &build{t: t, Installer: Installer{ModuleDir: t.TempDir()}}
	token := map[string]string{"example.com": "canary-token"}
	for want, c := range map[string]CLI{
		"https:// URL":        {Mirror: "http://user:canary@example.com/"},
		"is not a directory":  {Mirror: b.ModuleDir + "/absent"},
		"HOST or HOST:PORT":   {Tokens: map[string]string{"user:canary@example.com/path": "x"}},
		"for example.com":     {Tokens: map[string]string{"example.com": "canary\ntoken"}},
		"broken.tfrc, line 2": {Tokens: token, Env: environ.Environ{}.Set("TF_CLI_CONFIG_FILE", b.write("broken.tfrc", "credentials \"a\" {\ntoken = canary\n}"))},
		"cannot be read":      {Tokens: token, Env: environ.Environ{}.Set("TF_CLI_CONFIG_FILE", b.ModuleDir)},
	} {
		c.Dir = t.TempDir()
		c.Env = c.Env.Set("HOME", c.Dir)
		_, err := CLIConfig(c)
		if _, ok := errors.AsType[*diagnose.Problem](err); !ok {
			t.Errorf("%s: got %v", want, err)
			continue
		}
		wantText(t, err.Error(), want)
	}
}
