package direct

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
)

// systemRoots returns a loader of the certificates that an engine trusts by
// default. x509.SystemCertPool would heed this process's SSL_CERT_FILE and
// SSL_CERT_DIR instead of the engine's.
func systemRoots(s *settings) func() (*x509.CertPool, error) {
	bundles := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	if file := s.env["SSL_CERT_FILE"]; file != "" {
		bundles = []string{s.path(file)}
	}
	dirs := []string{"/etc/ssl/certs", "/etc/pki/tls/certs"}
	if list := s.env["SSL_CERT_DIR"]; list != "" {
		dirs = strings.Split(list, ":")
	}
	return func() (*x509.CertPool, error) {
		// A system holds each certificate several times over, and parsing is the slow part.
		pool, seen := x509.NewCertPool(), map[string]bool{}
		add := func(file string) bool {
			text, err := os.ReadFile(file)
			for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
				if block.Type != "CERTIFICATE" || seen[string(block.Bytes)] {
					continue
				}
				seen[string(block.Bytes)] = true
				if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
					pool.AddCert(certificate)
				}
			}
			return err == nil
		}
		for _, bundle := range bundles {
			if add(bundle) {
				break
			}
		}
		for _, dir := range dirs {
			entries, _ := os.ReadDir(s.path(dir))
			for _, entry := range entries {
				add(filepath.Join(s.path(dir), entry.Name()))
			}
		}
		return pool, nil
	}
}

// onlyRoots returns a loader of a bundle that replaces the system's certificates.
func onlyRoots(read func() ([]byte, error)) func() (*x509.CertPool, error) {
	return func() (*x509.CertPool, error) {
		pool := x509.NewCertPool()
		if text, err := read(); err != nil || !pool.AppendCertsFromPEM(text) {
			return nil, reason("the CA bundle is unreadable or holds no certificate")
		}
		return pool, nil
	}
}
