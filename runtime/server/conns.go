package server

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// So many idle connections are kept alive. Together they take about 100 MiB, and so fit in a small container.
const (
	maxIdleHTTP1 = 1500
	maxIdleHTTP2 = 1000
)

// A connSet holds the connections that net/http serves.
type connSet struct {
	// The protocols are counted apart, so that hoarders of HTTP/1 cannot cost a proxy its few h2c connections.
	idleHTTP1 atomic.Int64
	idleHTTP2 atomic.Int64
	// Hijacked connections are only counted. Their owners may never close them, and the set would then leak them.
	hijacked atomic.Int64

	mu   sync.Mutex
	open map[*conn]struct{}
}

// move records each state that net/http reports.
func (s *connSet) move(c *conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.state = state
	c.since = time.Now()
	c.bodyDue = time.Time{}
	c.answered.Store(nil)
	if c.idleCount != nil {
		c.idleCount.Add(-1)
		c.idleCount = nil
	}
	switch state {
	case http.StateNew:
		s.open[c] = struct{}{}
	case http.StateIdle:
		c.receiving.Store(false)
		c.idleCount = &s.idleHTTP1
		if c.isHTTP2.Load() {
			c.idleCount = &s.idleHTTP2
		}
		c.idleCount.Add(1)
	case http.StateHijacked:
		s.hijacked.Add(1)
		c.hijacked.Store(true)
		delete(s.open, c)
	case http.StateClosed:
		c.cancel()
		delete(s.open, c)
	}
}

// crowded reports whether enough connections that speak c's protocol are being kept alive.
func (s *connSet) crowded(c *conn) bool {
	if c.isHTTP2.Load() {
		return s.idleHTTP2.Load() >= maxIdleHTTP2
	}
	return s.idleHTTP1.Load() >= maxIdleHTTP1
}

// each calls visit for every open connection, while none can change its state.
func (s *connSet) each(visit func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		visit(c)
	}
}
