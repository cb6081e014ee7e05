package testenv

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// The credentials that an HTTPBackend demands.
const (
	HTTPUsername = "terraform"
	HTTPPassword = "canary-http-password"
)

// HTTPBackend is an in-process server for the http backend. It holds one state,
// as that backend has no workspaces.
type HTTPBackend struct {
	// URL is the server's root; the state is at /state and its lock at /lock.
	URL string
	// Handler serves the same state, for a proxy to wrap.
	Handler http.Handler

	mu     sync.Mutex
	state  []byte
	exists bool
	lock   []byte
}

// StartHTTPBackend starts a server that ends with the test.
func StartHTTPBackend(t T) *HTTPBackend {
	t.Helper()
	h := &HTTPBackend{}
	h.Handler = http.HandlerFunc(h.serve)
	server := httptest.NewServer(h.Handler)
	t.Cleanup(server.Close)
	h.URL = server.URL
	return h
}

// BackendConfig returns backend_config for this server, with locking.
func (h *HTTPBackend) BackendConfig() map[string]any {
	return map[string]any{
		"address": h.URL + "/state", "lock_address": h.URL + "/lock", "unlock_address": h.URL + "/lock",
		"username": HTTPUsername, "password": HTTPPassword,
	}
}

// Put stores the state.
func (h *HTTPBackend) Put(state []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state, h.exists = bytes.Clone(state), true
}

// Get returns the state, and whether it exists.
func (h *HTTPBackend) Get() ([]byte, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state, h.exists
}

// Locked reports whether somebody holds the lock.
func (h *HTTPBackend) Locked() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lock != nil
}

func (h *HTTPBackend) serve(w http.ResponseWriter, r *http.Request) {
	if username, password, _ := r.BasicAuth(); username != HTTPUsername || password != HTTPPassword {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if r.Method == http.MethodGet && r.URL.Path == "/state" {
		if state, exists := h.Get(); exists {
			http.ServeContent(w, r, "state.json", time.Time{}, bytes.NewReader(state))
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	status, reply := h.change(r, body)
	w.WriteHeader(status)
	_, _ = w.Write(reply)
}

func (h *HTTPBackend) change(r *http.Request, body []byte) (status int, reply []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch r.Method + " " + r.URL.Path {
	case "POST /state":
		if h.lock != nil && r.URL.Query().Get("ID") != httpLockID(h.lock) {
			return http.StatusLocked, h.lock
		}
		h.state, h.exists = body, true
	case "DELETE /state":
		h.state, h.exists = nil, false
	case "LOCK /lock":
		if h.lock != nil {
			return http.StatusLocked, h.lock
		}
		h.lock = body
	case "UNLOCK /lock":
		// Terraform's force-unlock sends no ID.
		if id := httpLockID(body); h.lock != nil && id != "" && id != httpLockID(h.lock) {
			return http.StatusConflict, h.lock
		}
		h.lock = nil
	default:
		return http.StatusMethodNotAllowed, nil
	}
	return http.StatusOK, nil
}

func httpLockID(info []byte) string {
	var lock struct{ ID string }
	_ = json.Unmarshal(info, &lock)
	return lock.ID
}
