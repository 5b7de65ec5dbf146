package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	// requestGrace is how long a stop waits for the rest of a request that no handler is reading.
	requestGrace = 5 * time.Second
	// hijackGrace is how long a stop waits for hijacked connections that have outlived their handlers.
	// It is short, since their owners may know nothing of the stop.
	hijackGrace = 2 * time.Second
	// maxNames keeps the error of a stop to one readable line.
	maxNames = 20
)

// Drain makes each later HTTP/1 response the last on its connection. Idle connections stay open,
// because their client may be sending at this moment.
func (s *Server) Drain() { s.leaving.Store(true) }

// AwaitQuiet asks HTTP/2 clients to leave too, and returns once no request has come for the time quiet, or ctx ends.
// Paths under /health/ do not count. Shutdown then gives as long to each connection that may be about to be used.
func (s *Server) AwaitQuiet(ctx context.Context, quiet time.Duration) {
	s.quiet = quiet
	s.quietBegan = time.Now()
	poll(ctx, func() bool {
		s.conns.each(func(c *conn) {
			if time.Since(c.opened) >= quiet { // a client that comes straight back is not sent round in circles
				c.goAway()
			}
		})
		last := s.lastCall.Load()
		return last == nil || time.Since(*last) >= quiet
	})
}

// Shutdown refuses new connections and waits for the calls in flight.
// When ctx ends first, it cancels them and returns an error that names them.
//
// It does not use net/http's Shutdown, which drops any request whose headers it has not yet read.
func (s *Server) Shutdown(ctx context.Context) error {
	s.announce()
	s.listeners.Wait(ctx) // after which the set of connections only shrinks
	began := time.Now()
	poll(ctx, func() bool { return s.closeUnused(began) == 0 })
	running := s.calls.Wait(ctx)
	cut := append(running, s.undelivered(running)...)

	goodbyes, cancel := context.WithTimeout(ctx, hijackGrace)
	defer cancel()
	poll(goodbyes, func() bool { return s.conns.hijacked.Load() == 0 })

	_ = s.HTTP.Close()
	return cancelAll(cut)
}

// Wait blocks until the handlers that Shutdown cancelled have returned, or ctx ends.
func (s *Server) Wait(ctx context.Context) { s.calls.Wait(ctx) }

// closeUnused moves each connection towards its end, and returns how many must stay open for now.
func (s *Server) closeUnused(shutdownBegan time.Time) (open int) {
	s.conns.each(func(c *conn) {
		c.goAway()
		c.hurryBody()
		if s.inUse(c, shutdownBegan) {
			open++
		} else {
			_ = c.Close()
		}
	})
	return open
}

// inUse reports whether c carries a request, or one may be on its way.
func (s *Server) inUse(c *conn, shutdownBegan time.Time) bool {
	idleFor := time.Since(c.since)
	switch {
	case c.state == http.StateActive:
		return true
	case idleFor < s.quiet: // a long response that began before the stop did not send its client away
		return true
	case c.isHTTP2.Load():
		return c.unsettled()
	case c.receiving.Load(): // its headers have begun to arrive
		return min(idleFor, time.Since(shutdownBegan)) < requestGrace
	case c.state == http.StateNew: // pools connect ahead of need, and no response has told this one of the stop
		return time.Since(s.quietBegan) < s.quiet
	default:
		return false
	}
}

// hurryBody bounds the wait for a body that the handler left unread. net/http reads it to its end, with no timeout,
// and may hold the response back until then. The deadline is set only once it has passed: net/http ends a read of its
// own with a past deadline, and would wait for any later one that replaced it.
func (c *conn) hurryBody() {
	switch {
	case c.answered.Load() == nil || c.isHTTP2.Load():
	case c.bodyDue.IsZero():
		c.bodyDue = time.Now().Add(requestGrace)
	case !time.Now().Before(c.bodyDue):
		_ = c.SetReadDeadline(c.bodyDue)
	}
}

// undelivered returns the calls whose handlers have returned, but whose clients have not taken the whole response.
// HTTP/2 does not say which stream is still open, so a connection with a running call counts for that one alone.
func (s *Server) undelivered(running []*call) (calls []*call) {
	named := map[*conn]bool{}
	for _, call := range running {
		named[call.conn] = true
	}
	s.conns.each(func(c *conn) {
		if call := c.answered.Load(); call != nil && c.state == http.StateActive && !named[c] {
			calls = append(calls, call)
		}
	})
	return calls
}

// cancelAll cancels the calls, and returns an error that names them, if there are any.
func cancelAll(calls []*call) error {
	if len(calls) == 0 {
		return nil
	}
	var names []string
	for _, call := range calls {
		call.conn.cancel()
		_ = call.conn.Close() // net/http no longer knows a hijacked connection
		names = append(names, call.method+" "+call.path)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	names = names[:min(len(names), maxNames)]
	return fmt.Errorf("cancelled %d in flight: %s", len(calls), strings.Join(names, ", "))
}

// poll waits until done reports true, or ctx ends. What a stop waits for is mostly time passing, which sends no event.
func poll(ctx context.Context, done func() bool) {
	for ctx.Err() == nil && !done() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}
