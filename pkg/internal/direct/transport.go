package direct

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"terraform-resource/internal/idle"
)

const (
	// patience is how long a server may stay silent.
	patience = 10 * time.Second
	// transferTimeout bounds a transfer that keeps trickling.
	transferTimeout = 5 * time.Minute
	// maxReply is the most that is read of anything but a state.
	maxReply = 64 << 10
)

// transport is an http.RoundTripper that takes nothing from the process's own
// environment. Its fields may be changed until the first request.
type transport struct {
	proxy    httpproxy.Config
	tls      *tls.Config
	roots    func() (*x509.CertPool, error)
	patience time.Duration

	mu   sync.Mutex
	pool map[bool]*http.Transport // by whether it speaks TLS
}

func newTransport(s *settings) *transport {
	return &transport{
		proxy: httpproxy.Config{
			HTTPProxy:  s.firstEnv("HTTP_PROXY", "http_proxy"),
			HTTPSProxy: s.firstEnv("HTTPS_PROXY", "https_proxy"),
			NoProxy:    s.firstEnv("NO_PROXY", "no_proxy"),
			CGI:        s.env["REQUEST_METHOD"] != "",
		},
		tls:      &tls.Config{MinVersion: tls.VersionTLS12},
		roots:    systemRoots(s),
		patience: patience,
		pool:     map[bool]*http.Transport{},
	}
}

// client returns a client that follows no redirect, as it would take keys and
// tokens along.
func (t *transport) client() *http.Client {
	return &http.Client{
		Transport:     t,
		Timeout:       transferTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (t *transport) proxyFor(request *http.Request) (*url.URL, error) {
	return t.proxy.ProxyFunc()(request.URL)
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := t.proxyFor(request)
	if err != nil {
		return nil, reason("the proxy settings are not valid")
	}
	inner, err := t.inner(request.URL.Scheme == "https" || proxy != nil && proxy.Scheme == "https")
	if err != nil {
		return nil, err
	}
	response, err := inner.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusPartialContent && !answersRange(request, response) {
		response.Body.Close()
		return nil, reason("the server sent a part that was not asked for")
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, maxReply), response.Body}
	}
	return response, nil
}

// inner loads certificates only when TLS is spoken: that takes longer than a
// whole request on a near server.
func (t *transport) inner(secure bool) (*http.Transport, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if inner := t.pool[secure]; inner != nil {
		return inner, nil
	}
	config := t.tls.Clone()
	if secure && !config.InsecureSkipVerify {
		var err error
		if config.RootCAs, err = t.roots(); err != nil {
			return nil, err
		}
	}
	dialer := &idle.Dialer{Dialer: net.Dialer{Timeout: t.patience / 2}, Silence: t.patience}
	t.pool[secure] = &http.Transport{Proxy: t.proxyFor, DialContext: dialer.DialContext, TLSClientConfig: config}
	return t.pool[secure], nil
}

func (t *transport) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, inner := range t.pool {
		inner.CloseIdleConnections()
	}
}

func byteRange(limit int64) string { return fmt.Sprintf("bytes=0-%d", limit-1) }

func answersRange(request *http.Request, response *http.Response) bool {
	return request.Header.Get("Range") != "" && strings.HasPrefix(response.Header.Get("Content-Range"), "bytes 0-")
}

// refusal is the error for an answer that holds no state.
type refusal struct {
	status
	contentType string
	body        []byte
	redirected  bool
}

// download makes a GET for at least the first limit bytes, or for all.
func download(ctx context.Context, client *http.Client, address string, header http.Header, limit int64) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header.Clone()
	if limit > 0 {
		request.Header.Set("Range", byteRange(limit))
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		if encoding := response.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
			response.Body.Close()
			return nil, reason("the state came with a content encoding")
		}
		return response.Body, nil
	}
	defer response.Body.Close()
	if limit > 0 && response.StatusCode == http.StatusRequestedRangeNotSatisfiable && response.Header.Get("Content-Range") == "bytes */0" {
		return http.NoBody, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return nil, err
	}
	return nil, &refusal{
		status:      status(response.StatusCode),
		contentType: response.Header.Get("Content-Type"),
		body:        body,
		redirected:  response.Request.Response != nil,
	}
}
