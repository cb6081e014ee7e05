package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"
)

// silent is the error log of a server whose clients may hang up early.
var silent = log.New(io.Discard, "", 0)

// certificate is self-signed, for loopback and for some of a vendor's host names.
type certificate struct {
	pair          tls.Certificate
	roots         *x509.CertPool
	file, keyFile string
}

func newCertificate(t T, hosts ...string) certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		DNSNames: hosts, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)

	dir := t.TempDir()
	c := certificate{roots: x509.NewCertPool(), file: filepath.Join(dir, "certificate.pem"), keyFile: filepath.Join(dir, "key.pem")}
	must(t, os.WriteFile(c.file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	must(t, os.WriteFile(c.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}), 0o600))
	c.pair, err = tls.LoadX509KeyPair(c.file, c.keyFile)
	must(t, err)
	c.roots.AddCert(c.pair.Leaf)
	return c
}

// startTunnel starts a proxy for HTTPS_PROXY and returns its URL. It serves the
// certificate's hosts with inside, and never connects to any of them.
func startTunnel(t T, c certificate, inside, outside http.Handler) string {
	vendor := httptest.NewUnstartedServer(inside)
	vendor.TLS, vendor.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{c.pair}}, silent
	vendor.StartTLS()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || c.pair.Leaf.VerifyHostname(r.URL.Hostname()) != nil {
			outside.ServeHTTP(w, r)
			return
		}
		join(w, vendor.Listener.Addr().String())
	}))
	t.Cleanup(func() {
		proxy.Close()
		vendor.CloseClientConnections()
		vendor.Close()
	})
	return proxy.URL
}

// join answers a CONNECT, and carries bytes to and from address until one side hangs up.
func join(w http.ResponseWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}
