package download

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-version"

	"terraform-resource/internal/assert"
	"terraform-resource/internal/testenv"
)

const (
	release = "1.8.0"
	content = "a small program"
)

// site offers a small release of both products, to test the transport quickly.
func site(t *testing.T) (*testenv.Releases, Source) {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(program, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	server := testenv.StartReleases(t)
	server.Add(testenv.Release{Product: "terraform", Version: release, Program: program, Name: "tofu"})
	server.Add(testenv.Release{Product: OpenTofu, Version: release, Program: program, Name: "tofu"})
	key, err := os.ReadFile(server.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	return server, Source{Mirror: server.URL, Key: string(key), Getenv: only("", ""), Logf: t.Logf}
}

// only is an environment with one variable.
func only(name, value string) func(string) string {
	return func(asked string) string { return map[string]string{name: value}[asked] }
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func fetch(t *testing.T, s Source, product string) error {
	t.Helper()
	dir := t.TempDir()
	err := s.Fetch(t.Context(), product, version.Must(version.NewVersion(release)), dir, "tofu")
	if got, _ := os.ReadFile(filepath.Join(dir, "tofu")); (string(got) == content) != (err == nil) {
		t.Errorf("the directory holds %q, and the error is %v", got, err)
	}
	return err
}

func forBoth(t *testing.T, test func(t *testing.T, server *testenv.Releases, s Source, product string)) {
	t.Parallel()
	for _, product := range []string{"terraform", OpenTofu} {
		t.Run(product, func(t *testing.T) {
			t.Parallel()
			server, source := site(t)
			test(t, server, source, product)
		})
	}
}

func TestTheVendorsKeyRejectsAnotherSigner(t *testing.T) {
	forBoth(t, func(t *testing.T, _ *testenv.Releases, s Source, product string) {
		s.Key = ""
		if err := fetch(t, s, product); !errors.Is(err, ErrUnverified) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheFirstOpenTofuReleasesAreZips(t *testing.T) {
	server, s := site(t)
	program := filepath.Join(t.TempDir(), "program")
	assert.Must(t, os.WriteFile(program, []byte(content), 0o600))
	for _, number := range []string{"1.6.0", "1.6.2", "1.6.3"} {
		server.Add(testenv.Release{Product: OpenTofu, Version: number, Program: program, Name: "tofu"})
		v, dir := version.Must(version.NewVersion(number)), t.TempDir()
		server.SetMode(testenv.ReleasesTampered)
		assert.Equal(t, errors.Is(s.Fetch(t.Context(), OpenTofu, v, dir, "tofu"), ErrUnverified), true)
		server.SetMode(testenv.ReleasesMissing)
		assert.Equal(t, errors.Is(s.Fetch(t.Context(), OpenTofu, v, dir, "tofu"), ErrMissing), true)
		server.SetMode(testenv.ReleasesGood)
		assert.Must(t, s.Fetch(t.Context(), OpenTofu, v, dir, "tofu"))
		got, err := os.ReadFile(filepath.Join(dir, "tofu"))
		assert.Must(t, err)
		assert.Equal(t, string(got), content)
	}
}

func TestABusyServerIsTriedAgain(t *testing.T) {
	forBoth(t, func(t *testing.T, server *testenv.Releases, s Source, product string) {
		var requests atomic.Int32
		s.Mirror = serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch requests.Add(1) {
			case 1:
				w.WriteHeader(http.StatusTooManyRequests)
			case 4:
				w.WriteHeader(http.StatusBadGateway)
			default:
				server.ServeHTTP(w, r)
			}
		})
		if err := fetch(t, s, product); err != nil {
			t.Error(err)
		}
	})
}

func TestASilentServerIsGivenUp(t *testing.T) {
	forBoth(t, func(t *testing.T, _ *testenv.Releases, s Source, product string) {
		s.Silence = 50 * time.Millisecond
		s.Mirror = serve(t, func(w http.ResponseWriter, r *http.Request) {
			if product == OpenTofu {
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		})
		if err := fetch(t, s, product); err == nil || !strings.Contains(err.Error(), "no data for 50ms (tried 3 times)") {
			t.Errorf("got %v", err)
		}
	})
}

// The mirror has a path, asks for a password, sends no length or useful type,
// and redirects to storage that must not see the password.
func TestAnOrdinaryPrivateMirror(t *testing.T) {
	forBoth(t, func(t *testing.T, server *testenv.Releases, s Source, product string) {
		storage := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Error("the password followed a redirect")
			}
			recorded := httptest.NewRecorder()
			server.ServeHTTP(recorded, httptest.NewRequest(http.MethodGet, r.URL.Query().Get("file"), nil))
			w.Header().Set("Content-Type", "application/octet-stream")
			_ = http.NewResponseController(w).Flush()
			_, _ = recorded.Body.WriteTo(w)
		})
		mirror := serve(t, func(w http.ResponseWriter, r *http.Request) {
			file, ok := strings.CutPrefix(r.URL.Path, "/engines")
			if _, password, _ := r.BasicAuth(); password != "canary/right" || !ok {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			http.Redirect(w, r, storage+"/blob?file="+file, http.StatusFound)
		})
		s.Mirror = strings.Replace(mirror, "//", "//ci:canary%2Fright@", 1) + "/engines/"
		if err := fetch(t, s, product); err != nil {
			t.Error(err)
		}
		if versions, err := s.Versions(t.Context(), product); !strings.Contains(fmt.Sprint(versions), release) {
			t.Errorf("listed %v, %v", versions, err)
		}
		s.Mirror = strings.Replace(s.Mirror, "right", "wrong", 1)
		if err := fetch(t, s, product); !errors.Is(err, ErrDenied) || strings.Contains(err.Error(), "canary") {
			t.Errorf("got %v", err)
		}
	})
}

func TestProxyVariables(t *testing.T) {
	forBoth(t, func(t *testing.T, server *testenv.Releases, s Source, product string) {
		// The release server answers by path, so it serves as the proxy too.
		s.Mirror, s.Getenv = "http://mirror.invalid", only("http_proxy", server.URL)
		if err := fetch(t, s, product); err != nil {
			t.Error(err)
		}
	})
}

func TestAPrivateAuthority(t *testing.T) {
	forBoth(t, func(t *testing.T, server *testenv.Releases, s Source, product string) {
		secure := httptest.NewTLSServer(server)
		defer secure.Close()
		s.Mirror = secure.URL
		if err := fetch(t, s, product); err == nil || !strings.Contains(err.Error(), "certificate") || strings.Contains(err.Error(), "tried") {
			t.Errorf("without the certificate: %v", err)
		}
		s.Getenv = only("SSL_CERT_FILE", filepath.Join(t.TempDir(), "ca.pem"))
		if err := os.WriteFile(s.Getenv("SSL_CERT_FILE"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := fetch(t, s, product); err != nil {
			t.Error(err)
		}
	})
}

func TestABadIndex(t *testing.T) {
	t.Parallel()
	_, s := site(t)
	build := `{"version": "1.8.0", "builds": [{"os": %q, "arch": "` + runtime.GOARCH + `", "filename": "terraform_1.5.7.zip"}]}`
	for index, want := range map[string]string{
		"<html>sign in</html>":           "not a release index",
		"{}":                             "not a release index",
		fmt.Sprintf(build, "plan9"):      "no build for this platform",
		fmt.Sprintf(build, runtime.GOOS): `offers "terraform_1.5.7.zip" in place of`,
	} {
		s.Mirror = serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, index) })
		if err := fetch(t, s, "terraform"); !strings.Contains(cmp.Or(err, errors.New("")).Error(), want) {
			t.Errorf("%s: want %q, got %v", index, want, err)
		}
	}
}

func TestOddVersionsInAListAreLeftOut(t *testing.T) {
	t.Parallel()
	for product, list := range map[string]string{
		"terraform": `{"versions": {"nightly": {}, "1.8.0": {}}}`,
		OpenTofu:    `{"versions": [{"id": "nightly"}, {"id": "1.8.0"}]}`,
	} {
		s := Source{Getenv: only("", ""), Mirror: serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, list) })}
		if versions, err := s.Versions(t.Context(), product); fmt.Sprint(versions) != "[1.8.0]" {
			t.Errorf("%s: got %v, %v", product, versions, err)
		}
	}
}

func TestAFailureToUnpackIsReported(t *testing.T) {
	forBoth(t, func(t *testing.T, _ *testenv.Releases, s Source, product string) {
		dir := t.TempDir()
		if err := os.Mkdir(filepath.Join(dir, "tofu"), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := s.Fetch(t.Context(), product, version.Must(version.NewVersion(release)), dir, "tofu"); err == nil || errors.Is(err, ErrUnverified) {
			t.Errorf("got %v", err)
		}
	})
}

func TestASlowTransferReportsProgress(t *testing.T) {
	t.Parallel()
	var lines []string
	c, err := newClient(Source{Getenv: only("", ""), Logf: func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }})
	if err != nil {
		t.Fatal(err)
	}
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(make([]byte, 3<<20)))
	})
	response, err := (&http.Client{Transport: c}).Get(address + "/engine.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<20)
	response.Body.(*body).reported = time.Now().Add(-progressEvery)
	_, _ = io.Copy(io.Discard, response.Body)
	if len(lines) != 1 || lines[0] != "  engine.zip: 1 of 3 MiB" {
		t.Errorf("logged %q", lines)
	}
}
