package server

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// A conn is an accepted connection, and what a stop must know of it.
type conn struct {
	net.Conn
	http2
	server *Server
	opened time.Time
	cancel context.CancelFunc // ends the contexts of its requests

	receiving atomic.Bool          // bytes have come since the last response
	answered  atomic.Pointer[call] // its handler has returned, and net/http has yet to finish the exchange
	hijacked  atomic.Bool          // and not yet closed

	// The connSet's mutex guards the rest.
	state     http.ConnState
	since     time.Time     // when it entered that state
	idleCount *atomic.Int64 // the count that it is part of, while it is kept alive
	bodyDue   time.Time     // when a stop will wait no longer for the rest of a request's body
}

// Read notes that a request is on its way, which net/http tells only once the headers are whole.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.receiving.Store(true)
	}
	return n, err
}

// Close is the only sign that the owner of a hijacked connection is done with it.
func (c *conn) Close() error {
	err := c.Conn.Close()
	if c.hijacked.Swap(false) {
		c.server.conns.hijacked.Add(-1)
	}
	return err
}

// ReadFrom keeps sendfile within net/http's reach.
func (c *conn) ReadFrom(r io.Reader) (int64, error) { return io.Copy(c.Conn, r) }

// CloseWrite lets net/http deliver a response before it drops a request's unread body.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// A listener hands net/http each connection as a conn.
type listener struct {
	net.Listener
	server *Server
}

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: accepted, server: l.server, opened: time.Now()}, nil
}
