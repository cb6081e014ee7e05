package faults

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"terraform-resource/test/harness"
)

// Patterns of requests.
const (
	writingState = `^PUT .*tfstate$`
	unlocking    = `^DELETE .*tflock$`
	nothing      = `^$`
)

// faults are the ways in which a request can fail.
var faults = map[string]harness.Interceptor{
	"refused": harness.S3Error(http.StatusForbidden),
	"500":     harness.S3Error(http.StatusInternalServerError),
	"cut": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		cut(w)
	},
	"lost": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		cut(w)
	},
}

func cut(w http.ResponseWriter) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		connection.Close()
	}
}

// fail answers the requests that match with a fault, once so many things exist.
func (w *world) fail(pattern, kind string, existing int) {
	matches := harness.Matching(pattern)
	w.Proxy.InterceptIf(func(r *http.Request) bool { return matches(r) && len(w.existing()) >= existing }, faults[kind])
}

// failOnce answers with a fault the first request that matches while exactly so many things exist.
func (w *world) failOnce(pattern, kind string, existing int) {
	matches := harness.Matching(pattern)
	w.Proxy.InterceptIf(nth(1, func(r *http.Request) bool { return matches(r) && len(w.existing()) == existing }), faults[kind])
}

// nth narrows a test of requests to the nth that passes it, counting from 1.
func nth(n int64, applies func(*http.Request) bool) func(*http.Request) bool {
	var seen atomic.Int64
	return func(r *http.Request) bool { return applies(r) && seen.Add(1) == n }
}

// hold keeps back the nth request that matches, until release is called or the client hangs up.
// The request then goes to the given interceptor.
func (w *world) hold(n int64, pattern string, then harness.Interceptor) (arrived func() bool, release func()) {
	var seen atomic.Bool
	released := make(chan struct{})
	w.Proxy.InterceptIf(nth(n, harness.Matching(pattern)), func(reply http.ResponseWriter, r *http.Request, next http.Handler) {
		seen.Store(true)
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		select {
		case <-released:
		case <-r.Context().Done():
		}
		then(reply, r, next)
	})
	return seen.Load, func() { close(released) }
}

func serve(reply http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(reply, r) }

// silent accepts a request and never answers. The server notices that the client has gone only once the body is read.
func silent(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func drop(http.ResponseWriter, *http.Request, http.Handler) {}

func (w *world) heal() { w.Proxy.Intercept(nil) }
