package bucket

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-resource/internal/httpclient"
	"terraform-resource/internal/testenv"
	"terraform-resource/pkg/internal/config"
	"terraform-resource/pkg/internal/environ"
)

// The real limits are too long to wait for through the binaries.
func TestBucketGivesUp(t *testing.T) {
	const short, never = 300 * time.Millisecond, time.Hour
	download := func(ctx context.Context, b *Bucket, file string) error {
		_, err := b.Download(ctx, "staging.tfstate", file)
		return err
	}
	upload := func(ctx context.Context, b *Bucket, file string) error { return b.Upload(ctx, "staging.tfstate", file) }

	for name, c := range map[string]struct {
		limits httpclient.Config
		// spaces is how many bytes the server sends, one after another, before it falls silent.
		spaces  int
		request func(context.Context, *Bucket, string) error
		want    string
	}{
		"no answer":      {httpclient.Config{Silence: short, Transfer: never}, 0, download, "could not read"},
		"stalled body":   {httpclient.Config{Silence: short, Transfer: never}, 1, download, "could not read"},
		"trickling body": {httpclient.Config{Silence: never, Transfer: short}, 1 << 20, download, "could not read"},
		"unread upload":  {httpclient.Config{Silence: short, Transfer: never}, 0, upload, "could not write"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				for sent := 0; sent < c.spaces && t.Context().Err() == nil; sent++ {
					_, _ = io.WriteString(w, " ")
					_ = http.NewResponseController(w).Flush()
					time.Sleep(10 * time.Millisecond)
				}
				<-t.Context().Done()
			}))
			t.Cleanup(server.Close)
			b := New("storage", config.Bucket{Bucket: "states", Endpoint: server.URL, AccessKeyID: "canary-id", SecretAccessKey: "canary-key"}, environ.Environ{})
			b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.HTTPClient, o.Retryer = httpClient(c.limits), aws.NopRetryer{} })

			// The state is larger than the buffers of a connection.
			file := filepath.Join(t.TempDir(), "state")
			if err := os.WriteFile(file, make([]byte, 16<<20), 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := c.request(ctx, b, file)
			if ctx.Err() != nil {
				t.Fatal("the request did not end by itself")
			}
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
		})
	}
}

func bucketAt(endpoint string, env map[string]string) *Bucket {
	b := New("storage", config.Bucket{Bucket: "states", Endpoint: endpoint, AccessKeyID: "canary-id", SecretAccessKey: "canary-key"}, environ.Of(env))
	b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
	return b
}

func TestBucketTrustsTheCertificatesInEnv(t *testing.T) {
	server := testenv.StartTLS(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	authority := server.Env["SSL_CERT_FILE"]
	for name, c := range map[string]struct {
		env     map[string]string
		trusted bool
	}{
		"none":                        {nil, false},
		"AWS_CA_BUNDLE":               {map[string]string{"AWS_CA_BUNDLE": authority}, true},
		"SSL_CERT_FILE":               {map[string]string{"SSL_CERT_FILE": authority}, true},
		"a missing bundle is ignored": {map[string]string{"AWS_CA_BUNDLE": "missing", "SSL_CERT_FILE": authority}, true},
		"a bundle replaces the rest":  {map[string]string{"AWS_CA_BUNDLE": os.DevNull, "SSL_CERT_FILE": authority}, false},
	} {
		if _, err := bucketAt(server.URL, c.env).Stat(t.Context(), "staging.tfstate"); (err == nil) != c.trusted {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestARedirectNeverTurnsAnUploadIntoARead(t *testing.T) {
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the upload arrived as a %s", r.Method)
	}))
	defer target.Close()
	server := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusFound))
	defer server.Close()
	if err := bucketAt(server.URL, nil).Write(t.Context(), "staging.tfstate", strings.NewReader("{}")); err == nil {
		t.Error("the upload passed for a success")
	}
}

func TestBucketFollowsATemporaryRedirect(t *testing.T) {
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer target.Close()
	server := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	if found, err := bucketAt(server.URL, nil).Stat(t.Context(), "staging.tfstate"); !found.Exists() {
		t.Errorf("got %v", err)
	}
}
