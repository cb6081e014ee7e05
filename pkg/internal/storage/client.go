package storage

import (
	"crypto/x509"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"terraform-resource/internal/idle"
)

// timeouts bound one request to a bucket.
type timeouts struct {
	// silence is how long the server may neither send nor take a byte.
	silence time.Duration
	// transfer bounds a request that keeps trickling.
	transfer time.Duration
}

var bucketTimeouts = timeouts{silence: time.Minute, transfer: 15 * time.Minute}

// httpClient returns a client that trusts roots, or the system's if that is nil.
func httpClient(limits timeouts, roots *x509.CertPool) aws.HTTPClient {
	// The SDK's own read timeout would end an upload that is slow but still moving.
	dialer := &idle.Dialer{Dialer: net.Dialer{Timeout: awshttp.DefaultDialConnectTimeout}, Silence: limits.silence}
	return awshttp.NewBuildableClient().WithTimeout(limits.transfer).WithTransportOptions(func(t *http.Transport) {
		t.DialContext = dialer.DialContext
		t.TLSClientConfig.RootCAs = roots
	}).Freeze() // or the SDK may put its own dialer back
}
