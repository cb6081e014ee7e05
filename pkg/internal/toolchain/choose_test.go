package toolchain

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/module"
)

const (
	tf012, tf013, tf15, tf115 = "terraform-0.12.31 ", "terraform-0.13.7 ", "terraform-1.5.7 ", "terraform-1.15.5 "
	tofu                      = "opentofu-1.11.5 "
)

type files = map[string]string

// choice is a put of the module repo/stacks/app. The nth required_version stands in n.tf.
type choice struct {
	path, installed, offered string
	kind                     Kind
	pin                      string
	files                    files
	required                 []string
	// language is what the module holds besides, for OpenTofu alone if it is in a .tofu file.
	language []module.Constraint

	want      string
	problem   []string
	logged    string
	downloads int
	listed    bool
}

var choices = map[string]choice{
	"the default":                {path: tf15 + tofu, installed: tf115, want: "Terraform 1.5.7 (first on PATH)"},
	"OpenTofu alone":             {path: tofu, want: "OpenTofu 1.11.5 (first on PATH)"},
	"the engine key":             {path: tf15 + tofu, kind: OpenTofu, want: "OpenTofu 1.11.5 (first on PATH)"},
	"installed but not on PATH":  {path: tofu, installed: tf012 + tf15, want: "Terraform 1.5.7 (installed; none is on PATH)"},
	"no engine at all":           {offered: "opentofu-1.12.0", want: "OpenTofu 1.11.5 (the default release)", downloads: 1, logged: "verified"},
	"no Terraform":               {kind: Terraform, offered: "terraform-1.16.0", want: "Terraform 1.15.5 (the default release)", downloads: 1},
	"an exact pin":               {path: tf115, installed: tf013, pin: "0.13.7", want: `Terraform 0.13.7 (engine_version "0.13.7")`},
	"a pin of a series":          {path: tf115, installed: tf15, pin: "1.5", want: `Terraform 1.5.7 (engine_version "1.5")`},
	"a loose pin stays":          {path: tf15, installed: tf115, pin: ">= 1.0", want: `Terraform 1.5.7 (engine_version ">= 1.0")`},
	"a loose pin and the module": {path: tf115, installed: tf013 + tf15, pin: "< 1.15", required: []string{"< 1.0"}, want: `Terraform 0.13.7 (engine_version "< 1.15")`},
	"a loose constraint stays":   {path: tf15, installed: tf115, required: []string{">= 0.13"}, want: "Terraform 1.5.7 (first on PATH)"},
	"no floating past a hole":    {path: tf15, installed: tf013 + tf115, required: []string{"!= 1.5.7"}, want: `Terraform 0.13.7 (required_version "!= 1.5.7" in 0.tf)`},
	"the newest installed":       {path: tf115, installed: tf013 + tf15, required: []string{">= 0.13", "< 1.6"}, want: `Terraform 1.5.7 (required_version "< 1.6" in 1.tf)`},
	"the newest downloadable":    {path: tf115, offered: "terraform-1.5.2", required: []string{"~> 1.5.0"}, want: `Terraform 1.5.7 (required_version "~> 1.5.0" in 0.tf)`, downloads: 1},
	"not past the default release": {
		path: tf15, offered: "terraform-1.15.4 terraform-1.16.0", required: []string{">= 1.6, != 1.15.5"},
		want: `Terraform 1.15.4 (required_version ">= 1.6, != 1.15.5" in 0.tf)`, downloads: 1,
	},
	"past it when it must be": {
		path: tofu, offered: "opentofu-1.12.0 opentofu-1.12.1 opentofu-1.13.0-rc1", required: []string{">= 1.12"},
		want: `OpenTofu 1.12.1 (required_version ">= 1.12" in 0.tf)`, downloads: 1,
	},
	"an unparsable constraint": {path: tf15, required: []string{"newest"}, want: "Terraform 1.5.7 (first on PATH)"},

	"a named pre-release": {
		path: tf115, offered: "terraform-1.16.0-rc1", pin: "1.16.0-rc1", required: []string{">= 1.16"},
		want: `Terraform 1.16.0-rc1 (engine_version "1.16.0-rc1")`, downloads: 1,
	},
	"an unnamed pre-release": {
		path: tf115, installed: "terraform-1.16.0-rc1", required: []string{">= 1.16"}, listed: true,
		problem: []string{"no release of Terraform", `">= 1.16" in 0.tf`, "offers releases up to 1.15.5"},
	},
	"a defective release is passed over": {path: tf115, installed: tf15 + "terraform-1.6.0", required: []string{"< 1.7"}, want: `Terraform 1.5.7 (required_version "< 1.7" in 0.tf)`},
	"even as the default": {
		path: "terraform-1.6.0", installed: tf115, required: []string{">= 1.6"},
		want: `Terraform 1.15.5 (required_version ">= 1.6" in 0.tf)`, logged: "Passing over Terraform 1.6.0",
	},
	"unless there is no other": {path: "terraform-1.6.0", required: []string{"~> 1.6.0"}, want: "Terraform 1.6.0 (first on PATH)", logged: "Warning: Terraform 1.6.0 crashes", listed: true},
	"or it is pinned":          {installed: "terraform-1.6.0", pin: "1.6.0", want: `Terraform 1.6.0 (engine_version "1.6.0")`, logged: "Warning: Terraform 1.6.0 crashes"},

	"a version file":         {path: tf115, installed: tf15, files: files{"repo/.terraform-version": "\ufeff# pinned\r\nv1.5.7\r\n"}, want: `Terraform 1.5.7 ("v1.5.7" in repo/.terraform-version)`},
	"it asks for Terraform":  {path: tofu, offered: "terraform-1.4.6", files: files{"repo/.terraform-version": "1.4.6"}, want: `Terraform 1.4.6 ("1.4.6" in repo/.terraform-version)`, downloads: 1},
	"the pin beats it":       {path: tf115, installed: tf15, pin: "1.15.5", files: files{"repo/.terraform-version": "junk"}, want: `Terraform 1.15.5 (engine_version "1.15.5")`},
	"not outside the input":  {path: tf115, files: files{".terraform-version": "1.5.7"}, want: "Terraform 1.15.5 (first on PATH)"},
	"not the other engine's": {path: tofu, kind: OpenTofu, files: files{"repo/.terraform-version": "1.5.7"}, want: "OpenTofu 1.11.5 (first on PATH)"},
	"the nearest file": {
		path: tf15, installed: tofu, files: files{"repo/.terraform-version": "1.5.7", "repo/stacks/.opentofu-version": "1.11.5", "repo/stacks/app/.tool-versions": "golang 1.26"},
		want: `OpenTofu 1.11.5 ("1.11.5" in repo/stacks/.opentofu-version)`,
	},
	".tool-versions": {
		path: tf115, installed: tf15, files: files{"repo/stacks/app/.tool-versions": "terraform-docs 0.1.0\n# terraform 1.0.0\nterraform 1.5.7 1.4.0 # two\n"},
		want: `Terraform 1.5.7 ("1.5.7" in repo/stacks/app/.tool-versions)`,
	},
	"latest does not float": {path: tf15, installed: tf115, files: files{"repo/.terraform-version": "latest"}, want: `Terraform 1.5.7 ("latest" in repo/.terraform-version)`},
	"latest with a pattern": {path: tf115, installed: tf013 + tf15, files: files{"repo/.terraform-version": "latest:^0.13"}, want: `Terraform 0.13.7 ("latest:^0.13" in repo/.terraform-version)`},
	"min-required": {
		path: tf115, installed: tf15 + "terraform-1.6.0 terraform-1.6.1", files: files{"repo/.terraform-version": "min-required"}, required: []string{">= 1.6"},
		want: `Terraform 1.6.1 ("min-required" in repo/.terraform-version)`,
	},
	"a version file in UTF-16": {
		path: tf115, installed: tf15, files: files{"repo/.terraform-version": "\xff\xfe1\x00.\x005\x00\r\x00\n\x00"},
		want: `Terraform 1.5.7 ("1.5" in repo/.terraform-version)`,
	},
	"Latin-1 in a file of other tools": {path: tf115, files: files{"repo/.tool-versions": "# g\xe9n\xe9r\xe9\nnodejs 20\n"}, want: "Terraform 1.15.5 (first on PATH)"},
	"Latin-1 beside a version": {
		path: tf115, installed: tf15, files: files{"repo/.tool-versions": "# g\xe9n\xe9r\xe9\nterraform 1.5.7 # \xe9\n"},
		want: `Terraform 1.5.7 ("1.5.7" in repo/.tool-versions)`,
	},
	"UTF-16 without a mark": {
		path: tf115, files: files{"repo/.tool-versions": strings.Join(strings.Split("terraform 1.5.7\n", ""), "\x00") + "\x00"},
		problem: []string{"cannot read repo/.tool-versions", "UTF-8"},
	},
	"a version file that is no text": {path: tf115, files: files{"repo/.terraform-version": "canary\xe9\n"}, problem: []string{"repo/.terraform-version does not hold a version"}},
	"a broken version file":          {path: tf115, files: files{"repo/.terraform-version": "canary"}, problem: []string{"repo/.terraform-version does not hold a version"}},

	"only .tofu files":        {path: tf115 + tofu, files: files{"repo/stacks/app/main.tofu": "", "repo/stacks/app/a_override.tf": ""}, want: "OpenTofu 1.11.5 (first on PATH)"},
	"both kinds of file":      {path: tf115 + tofu, files: files{"repo/stacks/app/main.tofu": "", "repo/stacks/app/main.tf": ""}, want: "Terraform 1.15.5 (first on PATH)"},
	"OpenTofu 1.12 skips .tf": {installed: "opentofu-1.12.0", pin: "1.12.0", required: []string{"~> 1.5.0"}, want: `OpenTofu 1.12.0 (engine_version "1.12.0")`},
	"a language block asks for OpenTofu": {
		path: tf115 + tofu, installed: "opentofu-1.12.0 opentofu-1.13.0", required: []string{"~> 1.5.0"},
		language: []module.Constraint{{Text: "< 1.13", File: "v.tf", Language: true}}, want: `OpenTofu 1.12.0 (language block with opentofu = "< 1.13" in v.tf)`,
	},
	"even one without a constraint": {
		path: tofu, installed: "opentofu-1.12.0", language: []module.Constraint{{File: "v.tf", Language: true}}, want: "OpenTofu 1.12.0 (language block in v.tf)",
	},
	"but not in a .tofu file": {path: tf115 + tofu, language: []module.Constraint{{File: "v.tofu", Language: true}}, want: "Terraform 1.15.5 (first on PATH)"},
	"pin against language block": {
		path: tofu, pin: "1.11.5", language: []module.Constraint{{File: "v.tf", Language: true}}, problem: []string{`engine_version "1.11.5"`, "language block in v.tf"},
	},

	"pin against module": {path: tf115, pin: "1.5.7", required: []string{">= 0.13", ">= 1.6"}, problem: []string{"\n\n  engine_version \"1.5.7\"\n  required_version \">= 1.6\" in 1.tf\n\n"}},
	"file against module": {
		path: tf115, files: files{"repo/.terraform-version": "1.5.7"}, required: []string{">= 1.6"},
		problem: []string{`"1.5.7" in repo/.terraform-version`, `">= 1.6" in 0.tf`},
	},
	"module against module":    {path: tf115, required: []string{"~> 1.5.0", "> 1.0", ">= 1.6"}, problem: []string{"in 0.tf\n  required_version \">= 1.6\" in 2.tf"}},
	"an old default":           {path: tf012, installed: tf115, problem: []string{"Terraform 0.12.31 is too old", "0.13 or later", "engine_version"}},
	"an old default, replaced": {path: tf012, installed: tf115, required: []string{">= 1.0"}, want: `Terraform 1.15.5 (required_version ">= 1.0" in 0.tf)`},
	"an old pin":               {path: tf115, installed: tf012, pin: "0.12.31", problem: []string{"too old", `engine_version "0.12.31"`}},
	"an old module":            {path: tf115, required: []string{"~> 0.12.0"}, problem: []string{"too old", "0.tf"}},
	"older than OpenTofu":      {pin: "1.5.7", problem: []string{"older than OpenTofu 1.6", "engine: terraform"}},
	"a bad pin":                {path: tf115, pin: "newest", problem: []string{`engine_version "newest" is neither`}},
}

func TestChoose(t *testing.T) {
	for name, c := range choices {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, c.path, c.installed)
			m.offer(c.offered)
			root := t.TempDir()
			for path, text := range c.files {
				write(t, filepath.Join(root, path), text)
			}
			e, err := m.Choose(t.Context(), Request{
				Kind: c.kind, Version: c.pin, InputDir: filepath.Join(root, "repo"), ModuleDir: filepath.Join(root, "repo", "stacks", "app"),
				Required: func(kind Kind) (all []module.Constraint) {
					if kind == OpenTofu || len(c.language) > 0 && c.language[0].File == "v.tf" {
						all = slices.Clone(c.language)
					}
					for i, text := range c.required {
						all = append(all, module.Constraint{Text: text, File: fmt.Sprint(i, ".tf")})
					}
					return all
				},
			})
			if c.problem != nil {
				expectProblem(t, err, c.problem...)
			} else {
				m.expect(e, err, c.want)
			}
			if strings.Contains(fmt.Sprint(err), "canary") {
				t.Errorf("the error quotes the file: %v", err)
			}
			if log := m.log.String(); !strings.Contains(log, c.logged) || (c.logged == "" && c.downloads == 0 && log != "") {
				t.Errorf("want %q in the log, got %q", c.logged, log)
			}
			if online := c.downloads > 0 || c.listed; m.server.Downloads() != c.downloads || (m.server.Requests() > 0) != online {
				t.Errorf("%d downloads in %d requests", m.server.Downloads(), m.server.Requests())
			}
		})
	}
}

func TestLinksOnPathTellKindAndVersion(t *testing.T) {
	m := newMachine(t, "", "")
	link(t, testenv.OpenTofu.Path(t), filepath.Join(m.Env.Get("PATH"), "terraform"))
	e, err := m.Choose(t.Context(), Request{})
	m.expect(e, err, "OpenTofu 1.11.5 (first on PATH)")
	if m.probes != 0 {
		t.Errorf("%d probes", m.probes)
	}
}

func TestABrokenDefault(t *testing.T) {
	m := newMachine(t, "", tf15)
	path := write(t, filepath.Join(m.Env.Get("PATH"), "terraform"), "#!/bin/sh\nexit 3\n")
	_, err := m.Choose(t.Context(), Request{})
	expectProblem(t, err, path, "exit status 3")
	e, err := m.Choose(t.Context(), Request{Version: "1.5.7"})
	m.expect(e, err, `Terraform 1.5.7 (engine_version "1.5.7")`)
}

func TestExact(t *testing.T) {
	m := newMachine(t, tf115, tofu)
	m.offer("terraform-1.4.6")
	for number, kind := range map[string]Kind{"1.15.5": Terraform, "1.11.5": OpenTofu, "1.4.6": Terraform} {
		e, err := m.Exact(t.Context(), kind, number)
		m.expect(e, err, fmt.Sprintf("%s %s (made the saved plan)", kind.Title(), number))
	}
	if m.server.Downloads() != 1 {
		t.Errorf("%d downloads", m.server.Downloads())
	}
	_, err := m.Exact(t.Context(), Terraform, "../../bin")
	expectProblem(t, err, "unknown engine")
	_, err = m.Exact(t.Context(), "..", "1.5.7")
	expectProblem(t, err, "unknown engine")
}
