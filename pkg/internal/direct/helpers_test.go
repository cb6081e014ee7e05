package direct

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/environ"
)

type (
	keys = map[string]any
	vars = map[string]string
)

func with[V any](base map[string]V, more ...map[string]V) map[string]V {
	merged := map[string]V{}
	for _, m := range append([]map[string]V{base}, more...) {
		maps.Copy(merged, m)
	}
	return merged
}

// setup is one backend configuration, for a Reader and an engine alike.
type setup struct {
	t       *testing.T
	backend string
	keys    keys
	env     vars
	dir     string
}

// newSetup sends every proxy and metadata request to a server that fails the
// test, so that nothing can leave the machine.
func newSetup(t *testing.T, backend string, config keys, env vars) setup {
	t.Helper()
	trap := serve(t, func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("stray request: %s %s%s", r.Method, r.Host, r.URL.Path)
		w.WriteHeader(http.StatusForbidden)
	})
	guard := vars{"HTTP_PROXY": trap, "HTTPS_PROXY": trap, "AWS_EC2_METADATA_SERVICE_ENDPOINT": trap, "GCE_METADATA_HOST": hostOf(trap)}
	return setup{t, backend, config, with(testenv.Offline(t), guard, env), t.TempDir()}
}

func hostOf(url string) string { return strings.TrimPrefix(url, "http://") }

// config also gives this process the environment of a program that has called Export.
func (s setup) config() Config {
	s.resetProcess()
	Export(environ.Of(s.env))
	var settings map[string]json.RawMessage
	if err := json.Unmarshal(marshal(s.t, s.keys), &settings); err != nil {
		s.t.Fatal(err)
	}
	return Config{Type: s.backend, Settings: settings, Env: environ.Of(s.env), Dir: s.dir}
}

// resetProcess clears what direct reads of this process's environment, until the test ends.
func (s setup) resetProcess() {
	for name := range environ.Inherited().With(s.env).All() {
		for _, prefix := range []string{"AWS_", "GOOGLE_", "GCE_", "PG", "SSL_CERT_"} {
			if strings.HasPrefix(name, prefix) {
				s.t.Setenv(name, "")
				os.Unsetenv(name)
			}
		}
	}
	s.t.Setenv("HOME", s.env["HOME"])
	// A library must never be left to ask the real metadata services.
	for _, name := range []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "GCE_METADATA_HOST"} {
		s.t.Setenv(name, s.env[name])
	}
}

func (s setup) open() *Reader {
	s.t.Helper()
	reader, err := Open(s.config())
	if err != nil {
		s.t.Fatalf("Open: %v", err)
	}
	s.t.Cleanup(reader.Close)
	return reader
}

// write makes files under the working directory, or with "~/" under the home.
func (s setup) write(files vars) setup {
	s.t.Helper()
	for name, text := range files {
		path := filepath.Join(s.dir, name)
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			path = filepath.Join(s.env["HOME"], rest)
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			s.t.Fatal(err)
		}
	}
	return s
}

func (s setup) init(engine testenv.Engine) {
	s.t.Helper()
	given := maps.Clone(s.keys)
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
	module := keys{
		"terraform": keys{"backend": keys{s.backend: given}},
		"output":    keys{"workspace": keys{"value": "in ${terraform.workspace}"}},
	}
	s.write(vars{"main.tf.json": string(marshal(s.t, module))}).run(engine, "init")
}

func (s setup) run(engine testenv.Engine, args ...string) {
	s.t.Helper()
	engine.Run(s.t, s.dir, testenv.Environ(s.env), args...)
}

func marshal(t *testing.T, value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func read(t *testing.T, reader *Reader, workspace string, limit int64) (string, error) {
	body, err := reader.Read(t.Context(), workspace, limit)
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	return string(text), err
}

func wantState(t *testing.T, reader *Reader, workspace string, limit int64, want string) {
	t.Helper()
	if got, err := read(t, reader, workspace, limit); err != nil || got != want {
		t.Errorf("Read(%q, %d) = %.80q (%d bytes), %v; want %.80q (%d bytes)", workspace, limit, got, len(got), err, want, len(want))
	}
}

func wantAbsent(t *testing.T, reader *Reader, workspace string) {
	t.Helper()
	for _, limit := range []int64{0, 100} {
		if _, err := read(t, reader, workspace, limit); !errors.Is(err, ErrAbsent) {
			t.Errorf("Read(%q, %d): %v, want ErrAbsent", workspace, limit, err)
		}
	}
}

func wantFailure(t *testing.T, reader *Reader, want string) {
	t.Helper()
	for _, limit := range []int64{0, 100} {
		_, err := read(t, reader, "default", limit)
		wantError(t, err, want)
	}
}

// wantError also holds the error to the rules for all: one short line, no secret, not ErrAbsent.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || errors.Is(err, ErrAbsent) || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
	if text := err.Error(); len(text) > 160 || strings.Contains(text, "\n") || strings.Contains(strings.ToLower(text), "canary") {
		t.Errorf("not fit for a log: %q", text)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// journal collects what servers see.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

func (j *journal) take() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	lines := j.lines
	j.lines = nil
	return lines
}
