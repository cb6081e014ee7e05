package harness

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"terraform-resource/internal/testenv"
)

// ReadFile returns the file at the joined path.
func ReadFile(t testenv.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(text)
}

// WriteFile writes a file, and any directory above it that is missing.
func WriteFile(t testenv.T, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// WriteProgram writes an executable shell script. A child process does the writing: if a parallel
// test forked while this process had the file open, running the script would fail with "text file busy".
func WriteProgram(t testenv.T, path, script string) {
	t.Helper()
	write := exec.Command("/bin/sh", "-c", `cat > "$0" && chmod +x "$0"`, path)
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	Must(t, write.Run())
}

// ShortTempDir returns a new directory for TMPDIR. A put makes sockets there, and
// the path of a test's own TempDir can be longer than a socket's may be.
func ShortTempDir(t testenv.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "step")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// DecodeJSON keeps numbers exact.
func DecodeJSON[V any](t testenv.T, text string) (value V) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// EncodeJSON returns the value as JSON.
func EncodeJSON(t testenv.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	Must(t, err)
	return string(text)
}
