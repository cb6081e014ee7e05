package toolchain

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"terraform-resource/internal/testenv"
)

func TestABadDownloadInstallsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		mode      testenv.ReleaseMode
		want      []string
		downloads int
	}{
		"tampered":  {testenv.ReleasesTampered, []string{"verification failed", "checksum", "Nothing was installed"}, 1},
		"forged":    {testenv.ReleasesForged, []string{"verification failed", "ignature", KeyFileVar}, -1},
		"truncated": {testenv.ReleasesTruncated, []string{"cut short", "tried 3 times"}, 3},
		"missing":   {testenv.ReleasesMissing, []string{"not found", "engine_version"}, 1},
	} {
		for _, engine := range []testenv.Engine{testenv.Terraform15, testenv.OpenTofu} {
			t.Run(name+"/"+engine.Kind, func(t *testing.T) {
				t.Parallel()
				m := newMachine(t, "", "")
				m.server.SetMode(c.mode)
				_, err := m.Choose(t.Context(), Request{Kind: Kind(engine.Kind), Version: engine.Version})
				expectProblem(t, err, c.want...)
				if got := m.server.Downloads(); got != c.downloads && c.downloads >= 0 {
					t.Errorf("%d downloads, want %d", got, c.downloads)
				}
				expectOnlyLocks(t, filepath.Join(m.Env.Get(EnginesDirVar), engine.Kind))
			})
		}
	}
}

func expectOnlyLocks(t *testing.T, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".lock") {
			t.Errorf("left behind: %s", entry.Name())
		}
	}
}

// The lock belongs to an open file, so goroutines contend for it as processes do.
func TestConcurrentInstallsDownloadOnce(t *testing.T) {
	m := newMachine(t, "", "")
	dir := filepath.Join(m.Env.Get(EnginesDirVar), "terraform")
	write(t, filepath.Join(dir, ".1.5.7.partial", "terraform"), "left by a killed install")
	write(t, filepath.Join(dir, "1.5.7", "LICENSE.txt"), "a directory that lost its program")
	whole, err := os.Stat(testenv.Terraform15.Path(t))
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			e, err := m.Exact(t.Context(), Terraform, "1.5.7")
			if info, statErr := os.Stat(e.Path); err != nil || statErr != nil || info.Size() != whole.Size() {
				t.Errorf("not a whole engine: %v, %v", err, statErr)
			}
		})
	}
	group.Wait()
	e, err := m.Exact(t.Context(), Terraform, "1.5.7")
	m.expect(e, err, "Terraform 1.5.7 (made the saved plan)")
	if m.server.Downloads() != 1 {
		t.Errorf("%d downloads", m.server.Downloads())
	}
}

func TestAnAbortEndsTheDownload(t *testing.T) {
	m := newMachine(t, "", "")
	ctx, cancel := context.WithCancel(t.Context())
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer hung.Close()
	m.Mirror = hung.URL
	if _, err := m.Choose(ctx, Request{}); !errors.Is(err, context.Canceled) || strings.Contains(m.log.String(), "again") {
		t.Errorf("got %v\n%s", err, &m.log)
	}
	expectOnlyLocks(t, filepath.Join(m.Env.Get(EnginesDirVar), "opentofu"))
}

func TestFallbackDirectories(t *testing.T) {
	m := newMachine(t, "", "")
	m.offer("opentofu-1.9.1")
	// Under a file, which stops root too.
	blocked := filepath.Join(write(t, filepath.Join(t.TempDir(), "file"), ""), "below")
	home := m.Env.Get("HOME")
	m.Env = m.Env.Set(EnginesDirVar, blocked)
	request := Request{Version: "1.9.1"}
	for i, c := range []struct{ home, under string }{{home, filepath.Join(home, ".cache")}, {blocked, m.Env.Get("TMPDIR")}} {
		m.Env = m.Env.Set("HOME", c.home)
		for range 2 {
			if e, err := m.Choose(t.Context(), request); err != nil || !strings.HasPrefix(e.Path, c.under) || m.server.Downloads() != i+1 {
				t.Fatalf("got %s after %d downloads, want one under %s: %v", e.Path, m.server.Downloads(), c.under, err)
			}
		}
	}
	if err := os.Chmod(m.directories()[2].path, 0o777); err != nil {
		t.Fatal(err)
	}
	_, err := m.Choose(t.Context(), request)
	expectProblem(t, err, "nowhere to install", "not private", EnginesDirVar)
}

func TestBadSettingsAreNamedButNotShown(t *testing.T) {
	for want, change := range map[string]func(m *machine){
		KeyFileVar:      func(m *machine) { m.Env = m.Env.Set(KeyFileVar, "canary") },
		"engine_mirror": func(m *machine) { m.Mirror = "ci:canary@" + strings.TrimPrefix(m.Mirror, "http://") },
		"not found":     func(m *machine) { m.Mirror = strings.Replace(m.Mirror, "//", "//ci:canary@", 1) + "/wrong" },
	} {
		m := newMachine(t, "", "")
		change(m)
		_, err := m.Choose(t.Context(), Request{})
		expectProblem(t, err, want)
		if text := err.Error() + m.log.String(); strings.Contains(text, "canary") {
			t.Errorf("leaked:\n%s", text)
		}
	}
}
