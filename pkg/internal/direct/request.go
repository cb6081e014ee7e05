package direct

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"terraform-resource/internal/httpclient"
)

const (
	// transferTimeout bounds a transfer that keeps trickling.
	transferTimeout = 5 * time.Minute
	// maxReply is the most that is read of anything but a state.
	maxReply = 64 << 10
)

// connection returns the proxies and certificates that the engine would use.
func (s *settings) connection() httpclient.Config {
	// Our client trusts what this process does, plus the engine's SSL_CERT_FILE.
	// That is no more than the engine trusts only if it replaces nothing of ours.
	s.requireSameInProcess("SSL_CERT_DIR")
	s.requireAbsolute("SSL_CERT_DIR")
	if os.Getenv("SSL_CERT_FILE") != "" {
		s.requireSameInProcess("SSL_CERT_FILE")
	}
	return httpclient.Config{
		Proxy:          httpclient.Proxies(s.env.Get),
		ExtraRootsFile: s.path(s.env.Get("SSL_CERT_FILE")),
		Silence:        s.silence,
		Transfer:       transferTimeout,
	}
}

// client returns a client whose connections the Reader closes.
func (s *settings) client(config httpclient.Config) *http.Client {
	client := config.Client()
	client.Transport = guardedTransport{client.Transport.(*http.Transport)}
	s.clients = append(s.clients, client)
	return client
}

// guardedTransport applies two rules to our own requests and the SDK's alike:
// a partial answer starts at the first byte, and an error's body is short.
type guardedTransport struct{ *http.Transport }

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "https" && t.TLSClientConfig.RootCAs == nil {
		preloadSystemRoots()
	}
	response, err := t.Transport.RoundTrip(request)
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

// preloadSystemRoots loads the system's certificates while the connection is being made. crypto/tls
// would load them only once the server has sent its own, and that is half the work of a check.
var preloadSystemRoots = sync.OnceFunc(func() {
	go func() { _, _ = x509.SystemCertPool() }()
})

func byteRange(limit int64) string { return fmt.Sprintf("bytes=0-%d", limit-1) }

func answersRange(request *http.Request, response *http.Response) bool {
	// Azure's SDK asks with a header of its own, whose name it writes in lower case.
	asked := request.Header.Get("Range") != "" || request.Header["x-ms-range"] != nil //nolint:staticcheck // See above.
	return asked && strings.HasPrefix(response.Header.Get("Content-Range"), "bytes 0-")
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
