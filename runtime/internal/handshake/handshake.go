// Package handshake keeps a silent peer from holding up the stop of a gRPC server.
// GracefulStop and Stop both wait for every handshake, and one takes two minutes to time out.
package handshake

import (
	"context"
	"net"
	"time"
)

// grace is enough for a handshake that is really under way.
const grace = 500 * time.Millisecond

// Bound returns a listener whose connections are closed if they are still in their handshake soon after draining closes.
func Bound(l net.Listener, draining <-chan struct{}) net.Listener {
	return listener{l, draining}
}

type listener struct {
	net.Listener
	draining <-chan struct{}
}

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: accepted, draining: l.draining}, nil
}

type conn struct {
	net.Conn
	draining     <-chan struct{}
	endHandshake context.CancelFunc
}

// SetDeadline is how a gRPC server marks a handshake: it sets one before, and clears it after.
func (c *conn) SetDeadline(deadline time.Time) error {
	if c.endHandshake != nil {
		c.endHandshake()
	}
	if !deadline.IsZero() {
		var handshake context.Context
		handshake, c.endHandshake = context.WithDeadline(context.Background(), deadline)
		go c.hurry(handshake)
	}
	return c.Conn.SetDeadline(deadline)
}

func (c *conn) hurry(handshake context.Context) {
	select {
	case <-c.draining:
	case <-handshake.Done():
	}
	select {
	case <-time.After(grace):
		_ = c.Close()
	case <-handshake.Done():
	}
}
