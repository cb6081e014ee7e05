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
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(d.programs, name)))
	}
	return d
}

func (d demo) run(t *testing.T, wantOK bool) string {
	t.Helper()
	cmd := exec.Command(filepath.Join(testenv.Root(), "examples", "quickstart", "run.sh"), binaries(t))
	cmd.Env = testenv.Environ(d.env)
	output, err := cmd.CombinedOutput()
	if (err == nil) != wantOK {
		t.Fatalf("ended with %v:\n%s", err, output)
	}
	return string(output)
}

const whole = `(?s)Applied "demo".*outputs/message:\n  Hello, demo!\n.*\$ check\n\[\{"env_name":"demo"`

func TestDemoDownloadsAnEngineOnce(t *testing.T) {
	d := newDemo(t)
	matches(t, d.run(t, true), whole)
	matches(t, d.run(t, true), whole)
	if d.Downloads() != 1 {
		t.Errorf("%d downloads", d.Downloads())
	}
}

func TestDemoFallsBackOnConda(t *testing.T) {
	d := newDemo(t)
	d.SetMode(testenv.ReleasesMissing)
	matches(t, d.run(t, false), `Error: .*OpenTofu`)

	// The client is called as: create --yes --quiet --prefix DIRECTORY ...
	client := fmt.Sprintf("#!/bin/sh\nmkdir -p \"$5/bin\" && cp '%s' \"$5/bin\"\n", testenv.OpenTofu.Path(t))
	must(t, os.WriteFile(filepath.Join(d.programs, "micromamba"), []byte(client), 0o755))
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	must(t, err)
	d.env["GOCACHE"], d.env["GOMODCACHE"], _ = strings.Cut(strings.TrimSpace(string(caches)), "\n")
	d.env["GOPROXY"], d.env["CGO_ENABLED"], d.env["GOFLAGS"] = "off", "0", "-buildvcs=false"
	// Go keeps its telemetry under the home, and may write there after it has exited.
	d.env["HOME"] = ""

	matches(t, d.run(t, true), `(?s)from conda-forge.*`+whole)
}
