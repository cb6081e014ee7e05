package main

import (
	"bytes"
	"crypto/sha256"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

func TestArchiveDependsOnContentAlone(t *testing.T) {
	packed := func(content string, mode os.FileMode, age time.Duration) []byte {
		dir := t.TempDir()
		source, archive := filepath.Join(dir, "source"), filepath.Join(dir, "archive")
		assert.Must(t, os.WriteFile(source, []byte(content), mode))
		assert.Must(t, os.Chtimes(source, time.Time{}, time.Now().Add(-age)))
		sum, err := pack(archive, "top", []file{{name: "a", path: source}}, time.Unix(1e9, 0))
		assert.Must(t, err)
		written, err := os.ReadFile(archive)
		assert.Must(t, err)
		if want := sha256.Sum256(written); !bytes.Equal(sum, want[:]) {
			t.Errorf("the checksum is %x, not %x", sum, want)
		}
		return written
	}
	first := packed("same", 0o644, 0)
	if !bytes.Equal(first, packed("same", 0o700, time.Hour)) || bytes.Equal(first, packed("else", 0o644, 0)) {
		t.Error("the bytes of an archive do not follow from its content")
	}
}

func TestUnpackedArchiveRunsTheQuickstart(t *testing.T) {
	built := harness.Binaries(t)
	// Links to the programs, since compressing them takes seconds.
	bin, dir := t.TempDir(), t.TempDir()
	for _, program := range []string{"check", "in", "out"} {
		assert.Must(t, os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\nexec '"+filepath.Join(built, program)+`' "$@"`), 0o600))
	}
	files, err := contents(testenv.Root(), bin)
	assert.Must(t, err)
	_, err = pack(filepath.Join(dir, "release.tar.gz"), "release", files, time.Unix(1e9, 0))
	assert.Must(t, err)

	env := testenv.Offline(t)
	env["PATH"] = filepath.Dir(testenv.OpenTofu.Path(t)) + ":" + env["PATH"]
	cmd := exec.Command("sh", "-ec", "tar -xzf release.tar.gz; cd release; test -s LICENSE; test -s docs/reference.md; examples/quickstart/run.sh bin")
	cmd.Dir, cmd.Env = dir, testenv.Environ(env)
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "outputs/message:\n  Hello, demo!") {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestBadInput(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "yesterday")
	for version, want := range map[string]string{"release/1": "may hold only", "v1": "SOURCE_DATE_EPOCH"} {
		if err := run(version, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", version, err, want)
		}
	}
}
