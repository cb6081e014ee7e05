package httpclient

import (
	"context"
	"net"
	"time"
)

// dial makes a connection that fails after a silence, in a handshake, a header
// or a body alike. That also retires an unused one before a firewall forgets it.
func (c Config) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: c.Silence / 2}
	inner, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return conn{inner, c.Silence}, nil
}

// conn moves both deadlines at once. An HTTP client is already reading while it
// uploads, so a read deadline of its own would end an upload that is still moving.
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
