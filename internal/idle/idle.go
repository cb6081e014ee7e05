// Package idle ends network connections that have gone silent.
package idle

import (
	"context"
	"net"
	"time"
)

// Dialer is a net.Dialer whose connections fail after a silence, in a
// handshake, a header or a body alike. That also retires an unused connection
// before a firewall forgets it.
type Dialer struct {
	net.Dialer
	// Silence is how long a connection may carry nothing in either direction.
	Silence time.Duration
}

// DialContext connects to an address.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	inner, err := d.Dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return conn{inner, d.Silence}, nil
}

// conn moves both deadlines at once, because an HTTP client is already reading while it uploads.
type conn struct {
	net.Conn
	silence time.Duration
}

func (c conn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(p)
}

func (c conn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}
