package harness

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"sync/atomic"

	"terraform-resource/internal/testenv"
)

// Proxy stands in front of a server, to count its requests and to fail some.
type Proxy struct {
	URL string

	next      http.Handler
	mu        sync.Mutex
	requests  []string
	intercept Interceptor
}

// Interceptor answers a request in place of next, or passes it on.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// StartProxy starts a proxy that ends with the test.
func StartProxy(t testenv.T, next http.Handler) *Proxy {
	p := &Proxy{next: next}
	server := httptest.NewUnstartedServer(p)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a get that hangs up early is no error
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections() // or Close would wait for a request that an interceptor holds
		server.Close()
	})
	p.URL = server.URL
	return p
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.requests = append(p.requests, Describe(r))
	intercept := p.intercept
	p.mu.Unlock()
	if intercept == nil {
		p.next.ServeHTTP(w, r)
	} else {
		intercept(w, r, p.next)
	}
}

// Describe gives a request's method and path, with "LIST" for an S3 listing.
func Describe(r *http.Request) string {
	if r.Method == http.MethodConnect {
		return r.Method + " " + r.Host
	}
	if r.Method == http.MethodGet && r.URL.Query().Has("prefix") {
		return "LIST " + r.URL.Path
	}
	return r.Method + " " + r.URL.Path
}

// Intercept sets the interceptor; nil removes it.
func (p *Proxy) Intercept(i Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = i
}

// Requests returns the requests since it was last asked.
func (p *Proxy) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := p.requests
	p.requests = nil
	return requests
}

// InterceptIf sets an interceptor for some requests, and serves the others.
func (p *Proxy) InterceptIf(applies func(*http.Request) bool, i Interceptor) {
	p.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if applies(r) {
			i(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// Matching returns a test of whether a request's description matches pattern.
func Matching(pattern string) func(*http.Request) bool {
	wanted := regexp.MustCompile(pattern)
	return func(r *http.Request) bool { return wanted.MatchString(Describe(r)) }
}

// S3Error answers as S3 does for a status.
func S3Error(status int) Interceptor {
	codes := map[int]string{http.StatusForbidden: "AccessDenied", http.StatusNotFound: "NoSuchBucket", http.StatusBadRequest: "BadRequest"}
	code := cmp.Or(codes[status], "InternalError")
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, `<?xml version="1.0" encoding="UTF-8"?><Error><Code>%s</Code><Message>%s</Message></Error>`, code, http.StatusText(status))
	}
}

// CountingWriter adds up the bytes of a reply that the client lets through.
type CountingWriter struct {
	http.ResponseWriter
	Sent *atomic.Int64
}

func (w CountingWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	w.Sent.Add(int64(n))
	return n, err
}
