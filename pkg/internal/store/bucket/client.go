package bucket

import (
	"net/http"
	"os"
	"strings"
	"time"

	"terraform-resource/internal/httpclient"
	"terraform-resource/pkg/internal/environ"
)

const (
	silenceTimeout  = time.Minute
	transferTimeout = 15 * time.Minute
	maxRedirects    = 10
)

// connection says how to reach a bucket. The proxies are the container's: one
// in `env` is meant for the engine, and may have no route to the bucket.
func connection(endpoint string, env environ.Environ) httpclient.Config {
	config := httpclient.Config{Proxy: httpclient.Proxies(os.Getenv), Silence: silenceTimeout, Transfer: transferTimeout}
	if strings.HasPrefix(endpoint, "http://") {
		return config // Parsing certificates would double the time of a check.
	}
	config.ExtraRootsFile = env.Get("SSL_CERT_FILE")
	if bundle, err := os.ReadFile(env.Get("AWS_CA_BUNDLE")); err == nil {
		config.OnlyRoots = bundle
	}
	return config
}

// httpClient follows the redirects by which S3 leads to a new bucket. Any other
// kind would turn an upload into a GET, whose success would pass for the upload's.
func httpClient(config httpclient.Config) *http.Client {
	client := config.Client()
	client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		status := next.Response.StatusCode
		keepsMethod := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
		if keepsMethod && len(earlier) < maxRedirects {
			return nil
		}
		return http.ErrUseLastResponse
	}
	return client
}
