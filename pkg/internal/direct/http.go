package direct

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"strings"
)

type httpSource struct {
	client  *http.Client
	address string
	header  http.Header
}

func openHTTP(s *settings) source {
	s.ignore("update_method", "lock_address", "lock_method", "unlock_address", "unlock_method",
		"retry_max", "retry_wait_min", "retry_wait_max")
	h := &httpSource{header: http.Header{}}
	h.address = s.webURL(keyName("address"), s.required("address", "TF_HTTP_ADDRESS")).String()
	for name, value := range s.textMap("headers") {
		switch http.CanonicalHeaderKey(name) {
		case "Range", "Accept-Encoding", "Content-Type", "Content-Md5":
			s.decline("%s holds a header that is left to the engine", keyName("headers"))
		}
		h.header.Set(name, value)
	}
	username, password := s.text("username", "TF_HTTP_USERNAME"), s.text("password", "TF_HTTP_PASSWORD")
	if username != "" {
		if h.header.Get("Authorization") != "" {
			s.decline("both %s and an Authorization header are set", keyName("username"))
		}
		(&http.Request{Header: h.header}).SetBasicAuth(username, password)
	}

	connection := s.connection()
	connection.SkipVerification = s.flag("skip_cert_verification")
	if authority := s.text("client_ca_certificate_pem", "TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"); authority != "" {
		connection.OnlyRoots = []byte(authority)
	}
	certificate := s.text("client_certificate_pem", "TF_HTTP_CLIENT_CERTIFICATE_PEM")
	key := s.text("client_private_key_pem", "TF_HTTP_CLIENT_PRIVATE_KEY_PEM")
	if certificate != "" || key != "" {
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		if err != nil {
			s.decline("%s and %s are not a pair", keyName("client_certificate_pem"), keyName("client_private_key_pem"))
		}
		connection.ClientCertificates = []tls.Certificate{pair}
	}
	h.client = s.client(connection)
	h.client.CheckRedirect = nil // The engines follow redirects.
	return h
}

func (h *httpSource) read(ctx context.Context, workspace string, limit int64) (io.ReadCloser, error) {
	if workspace != defaultWorkspace {
		return nil, reason("this backend has no named workspaces")
	}
	body, err := download(ctx, h.client, h.address, h.header, limit)
	var answer *refusal
	// A 404 that is a web page, or that follows a redirect, may come from a gateway
	// in front of the backend, and then says nothing about the state.
	if errors.As(err, &answer) && !answer.redirected &&
		(answer.status == http.StatusNoContent || answer.status == http.StatusNotFound && !strings.Contains(answer.contentType, "html")) {
		return nil, ErrAbsent
	}
	return body, err
}
