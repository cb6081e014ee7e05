// Package httpclient makes every HTTP client of the resource, so that all have
// the same rules for proxies, certificates and silent servers.
package httpclient

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Config describes a client.
type Config struct {
	Proxy httpproxy.Config
	// Silence is how long a connection may carry nothing in either direction.
	Silence time.Duration
	// Transfer, unless it is zero, bounds a request that keeps trickling.
	Transfer time.Duration

	// ExtraRootsFile names PEM certificates to trust besides the system's. As
	// in Go's own reading of SSL_CERT_FILE, a file that cannot be read adds none.
	ExtraRootsFile string
	// OnlyRoots, unless it is nil, holds PEM certificates to trust instead of all others.
	OnlyRoots          []byte
	SkipVerification   bool
	ClientCertificates []tls.Certificate
}

// Proxies reads the proxy variables of an environment that need not be this process's.
func Proxies(getenv func(name string) string) httpproxy.Config {
	return httpproxy.Config{
		HTTPProxy:  cmp.Or(getenv("HTTP_PROXY"), getenv("http_proxy")),
		HTTPSProxy: cmp.Or(getenv("HTTPS_PROXY"), getenv("https_proxy")),
		NoProxy:    cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")),
	}
}

// Client returns a client that follows no redirect, since one would take signed
// headers and keys along. A caller that needs redirects sets CheckRedirect.
func (c Config) Client() *http.Client {
	proxyFor := c.Proxy.ProxyFunc()
	return &http.Client{
		Timeout:       c.Transfer,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:                 func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
			DialContext:           c.dial,
			ExpectContinueTimeout: time.Second,
			TLSClientConfig: &tls.Config{
				RootCAs:            c.Roots(),
				InsecureSkipVerify: c.SkipVerification,
				Certificates:       c.ClientCertificates,
			},
		},
	}
}

// Roots returns the certificates to trust. It is nil for the system's alone,
// which crypto/tls then loads only if it needs them: that takes longer than a
// whole request to a near server.
func (c Config) Roots() *x509.CertPool {
	if c.OnlyRoots != nil {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(c.OnlyRoots)
		return roots
	}
	// The system's certificates already include the file that this process was started with.
	if c.ExtraRootsFile == "" || c.ExtraRootsFile == os.Getenv("SSL_CERT_FILE") {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	extra, _ := os.ReadFile(c.ExtraRootsFile)
	roots.AppendCertsFromPEM(extra)
	return roots
}
