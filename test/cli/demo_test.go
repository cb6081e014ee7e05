package cli

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// demo is `make demo` on a machine with no engine, whose vendor is a server on loopback.
type demo struct {
	*testenv.Releases
	env map[string]string
	// programs is first on PATH.
	programs string
}

func newDemo(t *testing.T) demo {
	t.Parallel()
	d := demo{Releases: testenv.StartReleases(t), env: testenv.Offline(t), programs: t.TempDir()}
	maps.Copy(d.env, d.Env())
	d.env["ENGINE_MIRROR"], d.env["TOOLS_DIR"], d.env["NO_COLOR"] = d.URL, t.TempDir(), "1"
	// Only what the script needs, so that no engine or conda client of this machine is found.
	d.env["PATH"] = d.programs
	for _, name := range []string{"cp", "dirname", "go", "mkdir", "mktemp", "rm", "sed"} {
		path, err := exec.LookPath(name)
		harness.Must(t, err)
		harness.Must(t, os.Symlink(path, filepath.Join(d.programs, name)))
	}
	return d
}

// run demands an exit status, and returns the output.
func (d demo) run(t *testing.T, status int) string {
	t.Helper()
	cmd := exec.Command(filepath.Join(testenv.Root(), "examples", "quickstart", "run.sh"), harness.Binaries(t))
	cmd.Env = testenv.Environ(d.env)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("ended with %v:\n%s", err, output)
	}
	return string(output)
}

const whole = `(?s)Applied "demo".*outputs/message:\n  Hello, demo!\n.*\$ check\n\[\{"env_name":"demo"`

func TestDemoDownloadsAnEngineOnce(t *testing.T) {
	d := newDemo(t)
	harness.Matches(t, d.run(t, 0), whole)
	harness.Matches(t, d.run(t, 0), whole)
	if d.Downloads() != 1 {
		t.Errorf("%d downloads", d.Downloads())
	}
}

func TestDemoFallsBackOnConda(t *testing.T) {
	d := newDemo(t)
	d.SetMode(testenv.ReleasesMissing)
	harness.Matches(t, d.run(t, 1), `Error: .*OpenTofu`)

	// The client is called as: create --yes --quiet --prefix DIRECTORY ...
	client := fmt.Sprintf(`mkdir -p "$5/bin" && cp '%s' "$5/bin"`, testenv.OpenTofu.Path(t))
	harness.WriteProgram(t, filepath.Join(d.programs, "micromamba"), client)
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	harness.Must(t, err)
	d.env["GOCACHE"], d.env["GOMODCACHE"], _ = strings.Cut(strings.TrimSpace(string(caches)), "\n")
	d.env["GOPROXY"], d.env["CGO_ENABLED"], d.env["GOFLAGS"] = "off", "0", "-buildvcs=false"
	// Go keeps its telemetry under the home, and may write there after it has exited.
	d.env["HOME"] = ""

	harness.Matches(t, d.run(t, 0), `(?s)from conda-forge.*`+whole)
}
