//go:build image

// Package image runs the resource inside the built image, one container a step.
// Run it with `make image-test`.
package image

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

var container = filepath.Join(testenv.Root(), "test", "image", "testdata", "container.sh")

// TestMain gives the harness a check, in and out that lead into the image.
func TestMain(m *testing.M) {
	bin, err := os.MkdirTemp("", "image")
	if os.Getenv("IMAGE") == "" || os.Getenv("IMAGE_ROUTE") == "" {
		err = errors.New("IMAGE and IMAGE_ROUTE are not set; run `make image-test`")
	}
	defer os.RemoveAll(bin)
	for _, name := range []string{"check", "in", "out"} {
		if err == nil {
			err = os.Symlink(container, filepath.Join(bin, name))
		}
	}
	err = errors.Join(err, os.Setenv("TF_RESOURCE_TEST_BIN", bin), os.Setenv("PROVIDERS", filepath.Join(testenv.Root(), ".tools", "providers")))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func shell(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command(container, "sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestContents(t *testing.T) {
	found := shell(t, `
		for program in check in out; do /opt/resource/$program --version; ldd /opt/resource/$program 2>&1 || true; done
		bash --version; curl --version; git --version; jq --version; ssh -V
		test -s /etc/ssl/certs/ca-certificates.crt
		test "$(id -u)$CHECKPOINT_DISABLE" = 01
		install-engines -help; install-providers -help`)
	for _, program := range []string{"check", "in", "out"} {
		harness.Matches(t, found, `(?m)^terraform-resource `+program+` \S+\n\s*not a dynamic executable$`)
	}
}

func TestSteps(t *testing.T) {
	links := strings.Fields(shell(t, `for name in terraform tofu; do if path=$(command -v $name); then readlink -f "$path"; fi; done`))
	if len(links) == 0 {
		t.Fatal("the image has no engine on PATH to test with")
	}
	for _, link := range links {
		parts := regexp.MustCompile(`^/opt/engines/(\w+)/([^/]+)/\w+$`).FindStringSubmatch(link)
		if parts == nil {
			t.Fatalf("the engine on PATH is %s, not a link into /opt/engines", link)
		}
		engine := testenv.Engine{Kind: parts[1], Version: parts[2]}
		t.Run(engine.String(), func(t *testing.T) {
			// Nothing else notices a directory that is named after another version.
			harness.Matches(t, shell(t, link+" version"), `(?m) v`+regexp.QuoteMeta(engine.Version)+`$`)
			t.Run("legacy state", func(t *testing.T) { legacyState(t, start(t, engine), engine) })
			t.Run("saved plan", func(t *testing.T) { savedPlan(start(t, engine)) })
			t.Run("installed providers", func(t *testing.T) { installedProviders(t, engine) })
			t.Run("abort", func(t *testing.T) { abort(t, start(t, engine)) })
		})
	}
}

func start(t *testing.T, engine testenv.Engine) *harness.Resource {
	r := harness.New(t, testenv.OpenTofu)
	r.Inputs = "testdata/inputs"
	// This environment is the container runtime's. The step gets only the proxy that keeps it on this machine.
	r.Env = map[string]string{"STEP_PROXY": r.Env["HTTPS_PROXY"]}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name != "TMPDIR" {
			r.Env[name] = value
		}
	}
	switch v := version.Must(version.NewVersion(engine.Version)); {
	case v.LessThan(version.Must(version.NewVersion("1.6"))):
		r.Source["backend_config"] = testenv.S3BackendConfig(r.Proxy.URL, testenv.Terraform15)
	case v.LessThan(version.Must(version.NewVersion("1.10"))):
		delete(r.BackendConfig(), "use_lockfile")
	}
	r.Source["engine"], r.Source["env_name"], r.Source["provider_mirror"] = engine.Kind, "prod", "/providers"
	return r
}

const stateKey = "env:/prod/terraform.tfstate"

func legacyState(t *testing.T, r *harness.Resource, engine testenv.Engine) {
	r.S3.Put(stateKey, []byte(harness.ReadFile(t, "testdata", "written-by-0.12.31.tfstate")))
	put := r.MustPut(harness.Map{"terraform_source": "legacy"})
	put.Logs(`(?m)` + regexp.QuoteMeta(engine.Version) + ` \(first on PATH\)$`)
	put.Logs(`/-/random -> \S+/hashicorp/random`)
	put.Logs(`(?m)^Applied "prod": 0 added, 0 changed, 0 destroyed`)
	harness.Matches(t, put.Version.Lineage, `^79e407a6-0b5d-dff5-3e20-18f5987d1369$`)

	get := r.MustGet(put.Version)
	harness.Matches(t, harness.ReadFile(t, get.Dir, "metadata"), `(?m)^\{"key_id":"56485","name":"secure-boar"\}$`)

	r.MustCheck(put.Version)
}

func savedPlan(r *harness.Resource) {
	r.Inputs = r.BuildDir() // the get below adds to them
	plan := r.MustPut(harness.Map{"terraform_source": "slow", "plan_only": true})
	get := r.Get(plan.Version, nil, filepath.Join(r.Inputs, "plan")).Succeeds()
	get.Wrote("plan.md", "null_resource.finished")

	run := r.MustPut(harness.Map{"terraform_source": "slow", "plan_run": true, "plan_checksum_file": "plan/plan_checksum"})
	run.Logs(`(?m)^Applied "prod": 2 added`)
	r.HoldsObjects(stateKey)
}

func abort(t *testing.T, r *harness.Resource) {
	run := r.StartPut(harness.Map{"terraform_source": "slow", "vars": harness.Map{"seconds": 600}})
	run.WaitFor(`waiting 2`)
	harness.Must(t, run.Cmd.Process.Signal(syscall.SIGTERM))
	run.Wait().Fails(`(?i)abort`)
	r.HoldsObjects(stateKey)

	// What was finished is in the state, and what was cut off is replaced.
	again := r.MustPut(harness.Map{"terraform_source": "slow", "lock_timeout": "1s"})
	again.Logs(`(?m)^Applied "prod": 1 added`)
}
