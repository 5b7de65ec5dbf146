// Package server serves HTTP/1, h2c and gRPC, and stops without dropping a call.
//
// A stop has three steps. Drain asks HTTP/1 clients to leave while their requests are still served. AwaitQuiet,
// once the load balancer should have noticed, waits until it has. Shutdown refuses new connections and waits for
// the calls in flight.
package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/inflight"
)

// Server is an HTTP server that knows its connections and its calls in flight, hijacked ones included.
type Server struct {
	// HTTP may be adjusted before Serve. Hooks that are set on it run beside the Server's own.
	HTTP http.Server

	hook      sync.Once
	conns     connSet
	calls     inflight.Set[call]
	listeners inflight.Set[net.Listener]

	leaving  atomic.Bool
	lastCall atomic.Pointer[time.Time] // since Drain, probes aside
	patience patience
	draining context.Context
	announce context.CancelFunc
}

type call struct {
	ctx          context.Context
	method, path string
}

type connKey struct{}

// New returns a Server for handler.
func New(handler http.Handler, log *slog.Logger) *Server {
	s := &Server{conns: connSet{open: map[*conn]struct{}{}}}
	s.draining, s.announce = context.WithCancel(context.Background())
	s.HTTP = http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		// Closing an idle connection can lose a request that is on its way, so a load balancer must be the one to
		// do it. Google Cloud's waits 10 minutes.
		IdleTimeout: 11 * time.Minute,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelError),
		Protocols:   new(http.Protocols),
	}
	s.HTTP.Protocols.SetHTTP1(true)
	s.HTTP.Protocols.SetUnencryptedHTTP2(true)
	return s
}

func (s *Server) addHooks() {
	handler, connState, connContext := s.HTTP.Handler, s.HTTP.ConnState, s.HTTP.ConnContext
	s.HTTP.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := &call{r.Context(), r.Method, r.URL.Path}
		s.calls.Add(call)
		defer s.calls.Done(call)
		leaving := s.leaving.Load()
		if leaving && !strings.HasPrefix(r.URL.Path, "/health/") {
			s.lastCall.Store(new(time.Now()))
		}
		// HTTP/2 would turn the header into a GOAWAY that refuses the streams on the wire.
		if r.ProtoMajor == 1 && (leaving || s.conns.crowded()) {
			w.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(w, r)
	})
	s.HTTP.ConnState = func(c net.Conn, state http.ConnState) {
		s.conns.move(c.(*conn), state)
		if connState != nil {
			connState(c.(*conn).Conn, state)
		}
	}
	s.HTTP.ConnContext = func(ctx context.Context, accepted net.Conn) context.Context {
		c := accepted.(*conn)
		if connContext != nil {
			ctx = connContext(ctx, c.Conn)
		}
		c.draining = s.Draining()
		ctx, c.cancel = context.WithCancel(context.WithValue(ctx, connKey{}, c))
		return ctx
	}
}

// Draining takes a request's context and returns a channel that closes when Shutdown begins:
// the moment for a stream to say goodbye and return.
func Draining(ctx context.Context) <-chan struct{} {
	if c, ok := ctx.Value(connKey{}).(*conn); ok {
		return c.draining
	}
	return nil
}

// Draining returns the same channel as the function of that name.
func (s *Server) Draining() <-chan struct{} { return s.draining.Done() }

// Serve accepts connections until Shutdown, and then returns nil.
func (s *Server) Serve(l net.Listener) error {
	s.hook.Do(s.addHooks)
	s.listeners.Add(&l)
	defer s.listeners.Done(&l)
	defer context.AfterFunc(s.draining, func() { _ = l.Close() })()
	if err := s.HTTP.Serve(listener{l}); s.draining.Err() == nil {
		return err
	}
	return nil
}

// Drain makes each later HTTP/1 response the last on its connection. Idle connections stay open,
// because their client may be sending at this moment.
func (s *Server) Drain() { s.leaving.Store(true) }

// AwaitQuiet asks HTTP/2 clients to leave too, and returns once no request has come for the time quiet, or ctx ends.
// Paths under /health/ do not count. Shutdown then gives as long to each connection that may be about to be used.
func (s *Server) AwaitQuiet(ctx context.Context, quiet time.Duration) {
	s.patience = patience{quiet, time.Now()}
	poll(ctx, func() bool {
		for _, c := range s.conns.all() {
			if time.Since(c.opened) >= quiet { // a client that comes straight back is not sent round in circles
				c.goAway()
			}
		}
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
	s.listeners.Wait(ctx)
	began := time.Now()
	poll(ctx, func() bool { return s.conns.retire(s.patience, began) })
	left := s.calls.Wait(ctx)

	var names []string
	for _, call := range left {
		if c, ok := call.ctx.Value(connKey{}).(*conn); ok {
			c.cancel()
			_ = c.Close() // net/http no longer knows a hijacked connection
		}
		names = append(names, call.method+" "+call.path)
	}
	_ = s.HTTP.Close()
	if len(left) == 0 {
		return nil
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return fmt.Errorf("cancelled %d in flight: %s", len(left), strings.Join(names[:min(len(names), 20)], ", "))
}

// Wait blocks until the handlers that Shutdown cancelled have returned, or ctx ends.
func (s *Server) Wait(ctx context.Context) { s.calls.Wait(ctx) }

func poll(ctx context.Context, done func() bool) {
	for ctx.Err() == nil && !done() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}
