// Package plantest runs real engines on small configurations, for the tests of
// the packages that read plans and modules.
package plantest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"terraform-resource/internal/testenv"
)

// Files maps paths to content.
type Files map[string]string

// Write creates the files below dir, and returns dir.
func (f Files) Write(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Read returns the content of a file that must exist.
func Read(t testing.TB, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Run runs an engine offline in dir, and returns its standard output.
func Run(t testing.TB, engine testenv.Engine, dir string, args ...string) []byte {
	t.Helper()
	stdout, err := Try(t, engine, dir, args...)
	if err != nil {
		t.Fatal(err)
	}
	return stdout
}

// Try is Run for a command that may fail. The error holds all that it printed.
func Try(t testing.TB, engine testenv.Engine, dir string, args ...string) ([]byte, error) {
	t.Helper()
	stdout, err := engine.Try(t.Context(), t, dir, append(testenv.Environ(testenv.Offline(t)), "TF_INPUT=0"), args...)
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, stdout)
	}
	return []byte(stdout), nil
}

// Plan returns the file and the JSON form of a new plan.
func Plan(t testing.TB, engine testenv.Engine, dir string, flags ...string) (file, json []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan")
	Run(t, engine, dir, append([]string{"plan", "-out=" + path}, flags...)...)
	return Read(t, path), Run(t, engine, dir, "show", "-json", path)
}

// Each runs test in parallel for each engine.
func Each(t *testing.T, engines []testenv.Engine, test func(*testing.T, testenv.Engine)) {
	t.Parallel()
	for _, engine := range testenv.Sample(t.Name(), engines) {
		t.Run(engine.String(), func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}
