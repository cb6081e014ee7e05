package testenv

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// ResetConnection is the status that makes FailNext drop the connection instead of answering.
const ResetConnection = 0

// TLSServer is an HTTPS server that can be told to fail. All of them present
// the same certificate, so the Env of one trusts every other.
type TLSServer struct {
	// URL is https://127.0.0.1:PORT, and Host is that without the scheme.
	URL, Host string
	// Env makes Go programs and git trust the certificate.
	Env map[string]string

	mu                 sync.Mutex
	requests           []string
	failures, failWith int
	failOnly           string
}

// StartTLS starts a server that ends with the test.
func StartTLS(t T, handler http.Handler) *TLSServer {
	t.Helper()
	s := &TLSServer{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch status, fail := s.record(r.URL.Path); {
		case !fail:
			handler.ServeHTTP(w, r)
		case status == ResetConnection:
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(status)
		}
	}))
	server.Config.ErrorLog = silent
	server.StartTLS()
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	s.URL, s.Host = server.URL, server.Listener.Addr().String()
	s.Env = map[string]string{"SSL_CERT_FILE": file, "GIT_SSL_CAINFO": file}
	return s
}

// FailNext answers with status to the next count requests whose path contains part.
func (s *TLSServer) FailNext(count, status int, part string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures, s.failWith, s.failOnly = count, status, part
}

// Requests returns the paths asked for so far.
func (s *TLSServer) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.requests...)
}

func (s *TLSServer) record(path string) (status int, fail bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, path)
	if s.failures == 0 || !strings.Contains(path, s.failOnly) {
		return 0, false
	}
	s.failures--
	return s.failWith, true
}
