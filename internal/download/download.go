// Package download fetches signed releases from HashiCorp, OpenTofu or a mirror
// of theirs. The resource and the project's own tool installer share it.
package download

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/hashicorp/go-version"
)

// OpenTofu is the one product that does not come from HashiCorp's release site.
// Any other product is named as it is there.
const OpenTofu = "opentofu"

// The kinds of failure that call for different advice.
var (
	ErrMissing    = errors.New("not found")
	ErrNoBuild    = errors.New("the release has no build for this platform")
	ErrDenied     = errors.New("access denied")
	ErrUnverified = errors.New("verification failed")
)

const (
	attempts       = 3
	attemptTimeout = 15 * time.Minute
)

// Source says where releases come from and who must have signed them.
type Source struct {
	// Mirror is a base URL, which may hold a user and password. Empty means the vendor.
	Mirror string
	// Key is an armoured public key that stands in for the vendor's.
	Key string
	// Getenv supplies the proxy variables and SSL_CERT_FILE.
	Getenv func(name string) string
	// Logf receives progress and retries.
	Logf func(format string, args ...any)
	// Silence is how long a server may stay silent. Zero means 30 seconds.
	Silence time.Duration
}

// Versions lists the releases of a product, in no particular order.
func (s Source) Versions(ctx context.Context, product string) ([]*version.Version, error) {
	var versions []*version.Version
	err := s.retry(ctx, func(ctx context.Context, c *client) (err error) {
		if product == OpenTofu {
			versions, err = listOpenTofu(ctx, c)
		} else {
			versions, err = listHashiCorp(ctx, c, product)
		}
		return err
	})
	return versions, err
}

// Fetch verifies a release for this platform and then unpacks it into dir, with
// its program under the name binary.
func (s Source) Fetch(ctx context.Context, product string, v *version.Version, dir, binary string) error {
	return s.retry(ctx, func(ctx context.Context, c *client) error {
		if product == OpenTofu {
			return fetchOpenTofu(ctx, c, s.Key, v, dir, binary)
		}
		return fetchHashiCorp(ctx, c, s.Key, product, v, dir, binary)
	})
}

func (s Source) retry(ctx context.Context, attempt func(context.Context, *client) error) error {
	c, err := newClient(s)
	if err != nil {
		return err
	}
	defer c.inner.CloseIdleConnections()

	once := func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		c.failure = nil
		err := attempt(ctx, c)
		if err == nil {
			return struct{}{}, nil
		}
		// The libraries flatten transport errors, and tofudl reports a broken
		// transfer as a bad checksum, so the client's own record comes first.
		if c.failure != nil {
			err = c.failure
		}
		if errors.As(err, new(transient)) {
			return struct{}{}, err
		}
		return struct{}{}, backoff.Permanent(err)
	}
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier = 300*time.Millisecond, 4
	_, err = backoff.Retry(ctx, once, backoff.WithBackOff(pause), backoff.WithMaxTries(attempts), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { s.Logf("  %v; trying again", err) }))
	if errors.As(err, new(transient)) {
		return fmt.Errorf("%w (tried %d times)", err, attempts)
	}
	return err
}

// transient marks a failure that another attempt may not meet.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }
