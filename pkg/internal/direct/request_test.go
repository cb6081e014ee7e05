package direct

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terraform-resource/internal/testenv"
)

// at points one of the backends that speak HTTP at url.
func at(t *testing.T, backend, url string, config keys, env vars) setup {
	return newSetup(t, backend, with(map[string]keys{
		"s3":   testenv.S3BackendConfig(url, testenv.Terraform),
		"gcs":  {"bucket": "b", "access_token": "canary", "storage_custom_endpoint": url + "/storage/v1/"},
		"http": {"address": strings.Replace(url, "://", "://u:canary@", 1) + "/state?token=canary"},
	}[backend], config), env)
}

func forWebBackends(t *testing.T, test func(t *testing.T, backend string)) {
	for _, backend := range []string{"s3", "gcs", "http"} {
		t.Run(backend, func(t *testing.T) { test(t, backend) })
	}
}

func answer(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func xmlError(code string) string {
	return "<Error><Code>" + code + "</Code><Message>canary</Message></Error>"
}

func TestHeadIsOneRangedRequestOnAKeptConnection(t *testing.T) {
	forWebBackends(t, func(t *testing.T, backend string) {
		var seen journal
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			seen.add(r.Method + " " + r.Header.Get("Range"))
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(stateText))
		}))
		server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
			seen.add("connect")
			return ctx
		}
		server.Start()
		defer server.Close()
		reader := at(t, backend, server.URL, nil, nil).open()
		wantState(t, reader, "default", 10, stateText[:10])
		wantState(t, reader, "default", 0, stateText)
		if diff := cmp.Diff([]string{"connect", "GET bytes=0-9", "GET "}, seen.take()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestDoubtfulAnswersAreErrors(t *testing.T) {
	forWebBackends(t, func(t *testing.T, backend string) {
		for want, handler := range map[string]http.HandlerFunc{
			"HTTP 403":      answer(403, xmlError("AccessDenied")),
			"HTTP 404":      answer(404, "<html>canary</html>"),
			"HTTP 416":      answer(416, ""),
			"HTTP 503":      answer(503, xmlError("canary-secret")),
			"not asked for": answer(206, "x", "Content-Range", "bytes 5-5/9"),
			"closed early":  answer(200, "{", "Content-Length", "999"),
		} {
			var seen journal
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if !r.URL.Query().Has("prefix") {
					seen.add("")
				}
				handler(w, r)
			})
			wantFailure(t, at(t, backend, url, nil, nil).open(), want)
			if requests := len(seen.take()); requests != 2 {
				t.Errorf("%s: two reads made %d requests", want, requests)
			}
		}
	})
}

func TestCloudErrorCodes(t *testing.T) {
	for _, backend := range []string{"s3", "gcs"} {
		open := func(handler http.HandlerFunc) *Reader { return at(t, backend, serve(t, handler), nil, nil).open() }
		wantAbsent(t, open(answer(404, xmlError("NoSuchKey"))), "default")
		wantState(t, open(answer(416, xmlError("InvalidRange"))), "default", 100, "")
		wantFailure(t, open(answer(404, xmlError("NoSuchBucket"))), "NoSuchBucket")
		wantFailure(t, open(answer(404, "")), "HTTP 404")
		wantFailure(t, open(answer(307, "", "Location", serve(t, answer(200, stateText)))), "HTTP 307")
	}
}

func TestHTTPAbsenceAndRedirects(t *testing.T) {
	open := func(handler http.HandlerFunc) *Reader { return at(t, "http", serve(t, handler), nil, nil).open() }
	wantAbsent(t, open(answer(204, "")), "default")
	wantAbsent(t, open(answer(404, "{}", "Content-Type", "application/json")), "default")
	wantState(t, open(answer(416, "", "Content-Range", "bytes */0")), "default", 100, "")
	wantState(t, open(answer(302, "", "Location", serve(t, answer(200, stateText)))), "default", 0, stateText)
	wantFailure(t, open(answer(302, "", "Location", serve(t, answer(404, "")))), "HTTP 404")
	wantFailure(t, open(answer(200, "x", "Content-Encoding", "br")), "content encoding")
}

func TestSilentServers(t *testing.T) {
	forWebBackends(t, func(t *testing.T, backend string) {
		stalled := serve(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "{")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		})
		mute := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

		// Closing does not wait for the rest, even from a server that ignores Range.
		wantState(t, at(t, backend, stalled, nil, nil).open(), "default", 1, "{")

		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if _, err := at(t, backend, mute, nil, nil).open().Read(ctx, "default", 0); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("cancelled: %v", err)
		}
		for _, url := range []string{stalled, mute} {
			s := newSettings(at(t, backend, url, nil, nil).config())
			s.silence = 30 * time.Millisecond
			reader, err := open(backend, s)
			if err != nil {
				t.Fatal(err)
			}
			wantFailure(t, reader, "timed out")
		}
	})
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.TLS.PeerCertificates), r.Header.Get("X-Extra"))
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	open := func(backend string, config keys, env vars) *Reader {
		return at(t, backend, server.URL, config, env).write(vars{"certs/ca.pem": certificate, "empty": ""}).open()
	}
	for _, backend := range []string{"s3", "gcs", "http"} {
		wantFailure(t, open(backend, nil, nil), "certificate is not trusted")
		wantState(t, open(backend, nil, vars{"SSL_CERT_FILE": "certs/ca.pem"}), "default", 0, "0")
	}
	wantState(t, open("s3", nil, vars{"AWS_CA_BUNDLE": "certs/ca.pem"}), "default", 0, "0")
	wantState(t, open("s3", keys{"insecure": "true"}, nil), "default", 0, "0")
	wantFailure(t, open("s3", keys{"custom_ca_bundle": "empty"}, vars{"AWS_CA_BUNDLE": "certs/ca.pem", "SSL_CERT_FILE": "certs/ca.pem"}), "not trusted")
	wantState(t, open("http", keys{"skip_cert_verification": true, "headers": keys{"x-extra": "!"}}, nil), "default", 0, "0!")
	wantState(t, open("http", keys{"client_ca_certificate_pem": certificate, "client_certificate_pem": certificate, "client_private_key_pem": key}, nil), "default", 0, "1")
}

// No request is made: loopback is never proxied, and tests reach nothing else.
func TestProxyChoice(t *testing.T) {
	for _, c := range []struct {
		backend string
		keys    keys
		env     vars
		want    string
	}{
		{"gcs", nil, vars{"HTTPS_PROXY": "", "https_proxy": "lower.invalid"}, "http://lower.invalid"},
		{"http", nil, vars{"NO_PROXY": ".invalid"}, "<nil>"},
		{"s3", keys{"https_proxy": "http://key.invalid"}, nil, "http://key.invalid"},
		{"s3", keys{"https_proxy": ""}, nil, "<nil>"},
		{"s3", keys{"no_proxy": "state.invalid"}, nil, "<nil>"},
	} {
		transport := newSetup(t, c.backend, with(usable[c.backend], c.keys), c.env).open().clients[0].Transport.(guardedTransport)
		proxy, err := transport.Proxy(httptest.NewRequest(http.MethodGet, "https://state.invalid", nil))
		if got := fmt.Sprint(proxy); err != nil || got != c.want {
			t.Errorf("%s %v %v: got %s, %v", c.backend, c.keys, c.env, got, err)
		}
	}
}
