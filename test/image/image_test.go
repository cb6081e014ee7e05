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
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/resource"
	"terraform-resource/test/harness"
)

const inputs = "testdata/inputs"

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

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
		t.Errorf("nothing matches %q in:\n%s", pattern, text)
	}
}

func succeeds(t *testing.T, result *harness.Result) *harness.Result {
	t.Helper()
	if !result.OK {
		t.Fatalf("the step failed:\n%s", result.Log)
	}
	return result
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestContents(t *testing.T) {
	found := shell(t, `
		for program in check in out; do /opt/resource/$program --version; ldd /opt/resource/$program 2>&1 || true; done
		bash --version; curl --version; git --version; jq --version; ssh -V
		test -s /etc/ssl/certs/ca-certificates.crt
		test "$(id -u)$CHECKPOINT_DISABLE" = 01
		install-engines -help`)
	for _, program := range []string{"check", "in", "out"} {
		matches(t, found, `^terraform-resource `+program+` \S+\n\s*not a dynamic executable$`)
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
			matches(t, shell(t, link+" version"), ` v`+regexp.QuoteMeta(engine.Version)+`$`)
			t.Run("legacy state", func(t *testing.T) { legacyState(t, start(t, engine), engine) })
			t.Run("saved plan", func(t *testing.T) { savedPlan(t, start(t, engine)) })
			t.Run("abort", func(t *testing.T) { abort(t, start(t, engine)) })
		})
	}
}

func start(t *testing.T, engine testenv.Engine) *harness.Resource {
	r := harness.New(t, testenv.OpenTofu)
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
		delete(r.Source["backend_config"].(harness.Map), "use_lockfile")
	}
	r.Source["engine"], r.Source["env_name"], r.Source["provider_mirror"] = engine.Kind, "prod", "/providers"
	return r
}

const stateKey = "env:/prod/terraform.tfstate"

func legacyState(t *testing.T, r *harness.Resource, engine testenv.Engine) {
	r.S3.Put(stateKey, []byte(read(t, "testdata", "written-by-0.12.31.tfstate")))
	put := succeeds(t, r.Put(inputs, harness.Map{"terraform_source": "legacy"}))
	matches(t, put.Log, regexp.QuoteMeta(engine.Version)+` \(first on PATH\)$`)
	matches(t, put.Log, `/-/random -> \S+/hashicorp/random`)
	matches(t, put.Log, `^Applied "prod": 0 added, 0 changed, 0 destroyed`)
	matches(t, put.Version.Lineage, `^79e407a6-0b5d-dff5-3e20-18f5987d1369$`)

	get := succeeds(t, r.Get(put.Version, nil, t.TempDir()))
	matches(t, read(t, get.Dir, "metadata"), `^\{"key_id":"56485","name":"secure-boar"\}$`)

	if check := succeeds(t, r.Check(resource.Version{})); !slices.Equal(check.Versions, []resource.Version{put.Version}) {
		t.Errorf("check answered %v after a put of %v", check.Versions, put.Version)
	}
}

func savedPlan(t *testing.T, r *harness.Resource) {
	build := t.TempDir()
	if err := os.CopyFS(build, os.DirFS(inputs)); err != nil {
		t.Fatal(err)
	}
	plan := succeeds(t, r.Put(build, harness.Map{"terraform_source": "slow", "plan_only": true}))
	get := succeeds(t, r.Get(plan.Version, nil, filepath.Join(build, "plan")))
	matches(t, read(t, get.Dir, "plan.md"), `null_resource\.finished`)

	run := succeeds(t, r.Put(build, harness.Map{"terraform_source": "slow", "plan_run": true, "plan_checksum_file": "plan/plan_checksum"}))
	matches(t, run.Log, `^Applied "prod": 2 added`)
	onlyState(t, r)
}

func abort(t *testing.T, r *harness.Resource) {
	run := r.StartPut(inputs, harness.Map{"terraform_source": "slow", "vars": harness.Map{"seconds": 600}})
	run.WaitFor(`waiting 2`)
	if err := run.Cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	matches(t, run.Wait().Verdict(), `(?i)abort`)
	onlyState(t, r)

	// What was finished is in the state, and what was cut off is replaced.
	again := succeeds(t, r.Put(inputs, harness.Map{"terraform_source": "slow", "lock_timeout": "1s"}))
	matches(t, again.Log, `^Applied "prod": 1 added`)
}

// onlyState fails if a lock or a saved plan is left.
func onlyState(t *testing.T, r *harness.Resource) {
	t.Helper()
	if keys := r.S3.Keys(); !slices.Equal(keys, []string{stateKey}) {
		t.Errorf("the bucket holds %q", keys)
	}
}
