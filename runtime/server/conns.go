package server

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxIdle bounds the connections that wait for a request, so that they fit in a small container.
	maxIdle = 1500
	// headerGrace is how long a stop waits for headers that have begun to arrive.
	headerGrace = 5 * time.Second
)

// A conn is an accepted connection, and what a stop must know of it.
type conn struct {
	net.Conn
	opened    time.Time
	draining  <-chan struct{}
	cancel    context.CancelFunc // ends its requests' contexts
	receiving atomic.Bool        // bytes have come since the last response
	activity                     // guarded by the connSet's mutex
	http2
}

type activity struct {
	state http.ConnState
	idle  bool // it waits for a request, which may be its first
	since time.Time
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.receiving.Store(true)
	}
	return n, err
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

// A connSet holds the connections that net/http serves.
type connSet struct {
	idle atomic.Int64

	mu   sync.Mutex
	open map[*conn]struct{}
}

func (s *connSet) move(c *conn, state http.ConnState) {
	next := activity{state: state, idle: state == http.StateNew || state == http.StateIdle}
	if next.idle {
		next.since = time.Now()
		c.receiving.Store(false)
		s.idle.Add(1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.idle {
		s.idle.Add(-1)
	}
	c.activity = next
	switch state {
	case http.StateNew:
		s.open[c] = struct{}{}
	case http.StateClosed:
		c.cancel()
		fallthrough
	case http.StateHijacked:
		delete(s.open, c)
	}
}

func (s *connSet) all() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.open))
}

// crowded reports that no more connections should be kept alive. Unlike closing an idle one, that loses no request.
func (s *connSet) crowded() bool { return s.idle.Load() >= maxIdle }

// patience is how long a connection may still be used after its last response or, if it has had none, from start.
type patience struct {
	length time.Duration
	start  time.Time
}

// retire closes the connections on which no request is expected, and reports whether none is left.
func (s *connSet) retire(p patience, began time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := 0
	for c := range s.open {
		c.goAway()
		if c.expected(p, began) {
			left++
		} else {
			_ = c.Close()
		}
	}
	return left == 0
}

func (c *conn) expected(p patience, began time.Time) bool {
	switch {
	case !c.idle || time.Since(c.since) < p.length:
		return true
	case c.isHTTP2.Load():
		return c.unsettled()
	case c.receiving.Load():
		return min(time.Since(c.since), time.Since(began)) < headerGrace
	default:
		return c.state == http.StateNew && time.Since(p.start) < p.length
	}
}

type listener struct {
	net.Listener
}

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: accepted, opened: time.Now()}, nil
}
