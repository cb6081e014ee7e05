// Package testenv gives tests and the benchmark their real engines, providers
// and servers. Everything it starts listens on loopback only.
package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// T is the part of testing.TB that this package needs. The script harness and
// the benchmark have implementations of their own.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Engine is one engine release that `make tools` installs.
type Engine struct{ Kind, Version string }

// The supported engines under test, and the two old ones that write legacy state.
var (
	Terraform011 = Engine{"terraform", "0.11.14"}
	Terraform012 = Engine{"terraform", "0.12.31"}
	Terraform013 = Engine{"terraform", "0.13.7"}
	Terraform15  = Engine{"terraform", "1.5.7"}
	Terraform110 = Engine{"terraform", "1.10.2"}
	Terraform    = Engine{"terraform", "1.15.5"}
	OpenTofu19   = Engine{"opentofu", "1.9.1"}
	OpenTofu     = Engine{"opentofu", "1.11.5"}

	// Supported are the engines that most tests run on.
	Supported = []Engine{Terraform013, Terraform15, Terraform, OpenTofu}
	// Matrix adds the releases that differ from their neighbours in how they take variables.
	Matrix = []Engine{Terraform013, Terraform15, Terraform110, Terraform, OpenTofu19, OpenTofu}
)

func (e Engine) String() string { return e.Kind + "-" + e.Version }

// Path returns the engine's executable.
func (e Engine) Path(t T) string {
	t.Helper()
	name := "terraform"
	if e.Kind == "opentofu" {
		name = "tofu"
	}
	return Tool(t, "engines", e.Kind, e.Version, name)
}

// Root returns the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Tool returns a path under .tools. A missing tool fails the test.
func Tool(t T, path ...string) string {
	t.Helper()
	full := filepath.Join(append([]string{Root(), ".tools"}, path...)...)
	if _, err := os.Stat(full); err != nil {
		t.Fatalf("run `make tools` first: %v", err)
	}
	return full
}

// Offline returns a whole environment in which engines and cloud SDKs call
// nobody: a new home, no update check, no metadata service, and providers from
// the filesystem mirror alone. PATH holds the system's programs and no engine.
func Offline(t T) map[string]string {
	t.Helper()
	home := t.TempDir()
	config := filepath.Join(home, "mirror-only.tfrc")
	text := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", Tool(t, "providers"))
	must(t, os.WriteFile(config, []byte(text), 0o600))
	return map[string]string{
		"HOME":                      home,
		"PATH":                      "/usr/bin:/bin",
		"CHECKPOINT_DISABLE":        "1",
		"AWS_EC2_METADATA_DISABLED": "true",
		"TF_CLI_CONFIG_FILE":        config,
		"TF_RESOURCE_ENGINES_DIR":   filepath.Join(home, "engines"),
		"TF_RESOURCE_PROVIDERS_DIR": filepath.Join(home, "providers"),
		// An engine spends a quarter of a short run on collecting garbage, and the tests start thousands.
		"GOGC": "400",
	}
}

// Environ turns a map into the form that os/exec takes.
func Environ(env map[string]string) []string {
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	return list
}
