package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const progressEvery = 5 * time.Second

// client is the transport under both vendors' libraries. They make one request
// at a time.
type client struct {
	inner *http.Transport
	// mirror is the base URL without its credentials, which the libraries would
	// quote in their errors. It is nil for the vendor.
	mirror *url.URL
	user   *url.Userinfo
	stall  time.Duration
	logf   func(format string, args ...any)
	// failure is why the latest request failed.
	failure error
}

func newClient(s Source) (*client, error) {
	either := func(name string) string { return cmp.Or(s.Env[name], s.Env[strings.ToLower(name)]) }
	proxies := httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}
	proxy := proxies.ProxyFunc()
	c := &client{
		inner: &http.Transport{Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }},
		stall: cmp.Or(s.Stall, 30*time.Second),
		logf:  s.Logf,
	}
	if file := s.Env["SSL_CERT_FILE"]; file != "" {
		roots, err := rootsWith(file)
		if err != nil {
			return nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
		}
		c.inner.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	if s.Mirror != "" {
		mirror, err := url.Parse(strings.TrimRight(s.Mirror, "/"))
		if err != nil || (mirror.Scheme != "https" && mirror.Scheme != "http") || mirror.Host == "" || mirror.RawQuery != "" || mirror.Fragment != "" {
			return nil, errors.New("the mirror must be an https or http URL without a query")
		}
		c.user, mirror.User = mirror.User, nil
		c.mirror = mirror
	}
	return c, nil
}

func rootsWith(file string) (*x509.CertPool, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return roots, nil
}

// base returns the mirror's URL, or "" for the vendor.
func (c *client) base() string {
	if c.mirror == nil {
		return ""
	}
	return c.mirror.String()
}

func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	watchdog := time.AfterFunc(c.stall, func() { cancel(fmt.Errorf("no data for %s", c.stall)) })
	release := func() { watchdog.Stop(); cancel(nil) }

	request = request.Clone(ctx)
	if c.user != nil && request.URL.Scheme == c.mirror.Scheme && request.URL.Host == c.mirror.Host {
		password, _ := c.user.Password()
		request.SetBasicAuth(c.user.Username(), password)
	}
	response, err := c.inner.RoundTrip(request)
	if err != nil {
		defer release()
		return nil, c.broke(request, err)
	}
	if response.StatusCode >= http.StatusBadRequest {
		release()
		_ = response.Body.Close()
		return nil, c.fail(request, refusal(response))
	}
	response.Body = &body{ReadCloser: response.Body, client: c, request: request, watchdog: watchdog, release: release,
		size: response.ContentLength, reported: time.Now()}
	return response, nil
}

func refusal(response *http.Response) error {
	switch code := response.StatusCode; {
	case code == http.StatusNotFound || code == http.StatusGone:
		return ErrMissing
	case code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusProxyAuthRequired:
		return fmt.Errorf("%w (HTTP %d)", ErrDenied, code)
	case code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code >= http.StatusInternalServerError:
		return transient{fmt.Errorf("HTTP %d", code)}
	default:
		return fmt.Errorf("HTTP %d", code)
	}
}

// broke records a failure of the connection.
func (c *client) broke(request *http.Request, err error) error {
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return c.fail(request, err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the transfer was cut short")
	}
	return c.fail(request, transient{cmp.Or(context.Cause(request.Context()), err)})
}

func (c *client) fail(request *http.Request, err error) error {
	// Without the query, where a redirect to object storage carries its token.
	c.failure = fmt.Errorf("%s://%s%s: %w", request.URL.Scheme, request.URL.Host, request.URL.Path, err)
	return c.failure
}

// body reports a slow transfer and ends a silent one.
type body struct {
	io.ReadCloser
	client     *client
	request    *http.Request
	watchdog   *time.Timer
	release    func()
	size, read int64
	reported   time.Time
}

func (b *body) Read(p []byte) (int, error) {
	b.watchdog.Reset(b.client.stall)
	n, err := b.ReadCloser.Read(p)
	b.watchdog.Stop()
	b.read += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, b.client.broke(b.request, err)
	}
	if time.Since(b.reported) >= progressEvery {
		b.reported = time.Now()
		total := ""
		if b.size > 0 {
			total = fmt.Sprintf(" of %d", b.size>>20)
		}
		b.client.logf("  %s: %d%s MiB", path.Base(b.request.URL.Path), b.read>>20, total)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
