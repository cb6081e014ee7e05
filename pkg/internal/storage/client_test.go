package storage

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

	"terraform-resource/pkg/internal/config"
)

// The real limits are too long to wait for through the binaries.
func TestBucketGivesUp(t *testing.T) {
	const short, never = 300 * time.Millisecond, time.Hour
	download := func(ctx context.Context, b *bucket, file string) error {
		_, err := b.download(ctx, "staging.tfstate", file)
		return err
	}
	upload := func(ctx context.Context, b *bucket, file string) error { return b.upload(ctx, "staging.tfstate", file) }

	for name, c := range map[string]struct {
		limits timeouts
		// spaces is how many bytes the server sends, one after another, before it falls silent.
		spaces  int
		request func(context.Context, *bucket, string) error
		want    string
	}{
		"no answer":      {timeouts{silence: short, transfer: never}, 0, download, "could not read"},
		"stalled body":   {timeouts{silence: short, transfer: never}, 1, download, "could not read"},
		"trickling body": {timeouts{silence: never, transfer: short}, 1 << 20, download, "could not read"},
		"unread upload":  {timeouts{silence: short, transfer: never}, 0, upload, "could not write"},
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
			b := newBucket("storage", config.Bucket{Bucket: "states", Endpoint: server.URL, AccessKeyID: "canary-id", SecretAccessKey: "canary-key"}, "")
			b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.HTTPClient, o.Retryer = httpClient(c.limits, nil), aws.NopRetryer{} })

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
