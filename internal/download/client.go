package download

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"terraform-resource/internal/httpclient"
)

const progressEvery = 5 * time.Second

// client is the transport under both vendors' libraries. They make one request
// at a time.
type client struct {
	inner *http.Client
	// mirror is the base URL without its credentials, which the libraries would
	// quote in their errors. It is nil for the vendor.
	mirror  *url.URL
	user    *url.Userinfo
	silence time.Duration
	logf    func(format string, args ...any)
	// failure is why the latest request failed.
	failure error
}

func newClient(s Source) (*client, error) {
	config := httpclient.Config{
		Proxy:          httpclient.Proxies(s.Getenv),
		ExtraRootsFile: s.Getenv("SSL_CERT_FILE"),
		Silence:        cmp.Or(s.Silence, 30*time.Second),
	}
	c := &client{inner: config.Client(), silence: config.Silence, logf: s.Logf}
	if s.Mirror == "" {
		return c, nil
	}
	mirror, err := url.Parse(strings.TrimRight(s.Mirror, "/"))
	if err != nil || (mirror.Scheme != "https" && mirror.Scheme != "http") || mirror.Host == "" || mirror.RawQuery != "" || mirror.Fragment != "" {
		return nil, errors.New("the mirror must be an https or http URL without a query")
	}
	c.mirror, c.user = mirror, mirror.User
	mirror.User = nil
	return c, nil
}

// base returns the mirror's URL, or "" for the vendor.
func (c *client) base() string {
	if c.mirror == nil {
		return ""
	}
	return c.mirror.String()
}

func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.user != nil && request.URL.Scheme == c.mirror.Scheme && request.URL.Host == c.mirror.Host {
		password, _ := c.user.Password()
		request = request.Clone(request.Context())
		request.SetBasicAuth(c.user.Username(), password)
	}
	response, err := c.inner.Transport.RoundTrip(request)
	if err != nil {
		return nil, c.fail(request, c.connectionFailure(err))
	}
	if response.StatusCode >= http.StatusBadRequest {
		_ = response.Body.Close()
		return nil, c.fail(request, refusal(response))
	}
	response.Body = &body{ReadCloser: response.Body, client: c, request: request, size: response.ContentLength, reported: time.Now()}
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

// connectionFailure marks all but a bad certificate as worth another attempt.
func (c *client) connectionFailure(err error) error {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return transient{errors.New("the transfer was cut short")}
	case errors.Is(err, os.ErrDeadlineExceeded):
		return transient{fmt.Errorf("no data for %s", c.silence)}
	}
	return transient{err}
}

// fail records why a request failed. It leaves out the query, where a redirect
// to object storage carries its token.
func (c *client) fail(request *http.Request, err error) error {
	c.failure = fmt.Errorf("%s://%s%s: %w", request.URL.Scheme, request.URL.Host, request.URL.Path, err)
	return c.failure
}

// body reports the progress of a slow transfer, and records the failure of a broken one.
type body struct {
	io.ReadCloser
	client     *client
	request    *http.Request
	size, read int64
	reported   time.Time
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, b.client.fail(b.request, b.client.connectionFailure(err))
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
