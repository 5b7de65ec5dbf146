// Package server serves HTTP/1 and h2c, and stops without dropping a call.
//
// A stop has three steps:
//
//	serving ──Drain──▶ asking clients to leave ──AwaitQuiet──▶ quiet ──Shutdown──▶ closed
//
// One rule shapes them. A server that closes an idle connection can lose a request that is already on its way, and the
// client cannot know whether to repeat it. So clients are told to leave in a response or a GOAWAY, and only those
// that have had time to hear it, or have long been silent, are closed. Timeouts and size limits are net/http's own.
package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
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

	hooks     sync.Once
	conns     connSet
	calls     inflight.Set[call]
	listeners inflight.Set[net.Listener]

	leaving    atomic.Bool               // from Drain on
	lastCall   atomic.Pointer[time.Time] // since Drain, probes aside
	quiet      time.Duration             // as given to AwaitQuiet
	quietBegan time.Time                 // when AwaitQuiet was called
	draining   context.Context           // ends when Shutdown begins
	announce   context.CancelFunc
}

// A call is a request as an error may name it: without its query, which can hold a secret.
type call struct {
	conn         *conn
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
		// A load balancer must be the one to close an idle connection. Google Cloud's waits 10 minutes.
		IdleTimeout: 11 * time.Minute,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelError),
		Protocols:   new(http.Protocols),
	}
	s.HTTP.Protocols.SetHTTP1(true)
	s.HTTP.Protocols.SetUnencryptedHTTP2(true)
	return s
}

// Serve accepts connections until Shutdown, and then returns nil.
func (s *Server) Serve(l net.Listener) error {
	s.hooks.Do(s.addHooks)
	s.listeners.Add(&l)
	defer s.listeners.Done(&l)
	detach := context.AfterFunc(s.draining, func() { _ = l.Close() })
	defer detach()
	err := s.HTTP.Serve(listener{l, s})
	if s.draining.Err() != nil {
		return nil
	}
	return err
}

// addHooks runs as late as Serve, so that it wraps what the user has set.
func (s *Server) addHooks() {
	s.HTTP.Handler = s.track(s.HTTP.Handler)
	usersConnState := s.HTTP.ConnState
	s.HTTP.ConnState = func(accepted net.Conn, state http.ConnState) {
		c := accepted.(*conn)
		s.conns.move(c, state)
		if usersConnState != nil {
			usersConnState(c.Conn, state)
		}
	}
	usersConnContext := s.HTTP.ConnContext
	s.HTTP.ConnContext = func(ctx context.Context, accepted net.Conn) context.Context {
		c := accepted.(*conn)
		if usersConnContext != nil {
			ctx = usersConnContext(ctx, c.Conn)
		}
		ctx, c.cancel = context.WithCancel(ctx)
		return context.WithValue(ctx, connKey{}, c)
	}
}

// track records each call for a stop, and tells its client whether to come back.
func (s *Server) track(handler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connKey{}).(*conn)
		call := &call{c, r.Method, r.URL.Path}
		s.calls.Add(call)
		defer s.calls.Done(call)
		defer c.answered.Store(call)
		if s.leaving.Load() && !strings.HasPrefix(r.URL.Path, "/health/") {
			s.lastCall.Store(new(time.Now()))
		}
		if s.sendsAway(c, r) {
			w.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(w, r)
	}
}

// sendsAway reports whether the response to r should be the last on its connection.
func (s *Server) sendsAway(c *conn, r *http.Request) bool {
	upgrade := r.Header.Get("Upgrade")
	switch {
	case upgrade != "" && upgrade != "h2c":
		// Clients refuse a 101 that says "close". Some offer h2c in every request, and net/http never takes it up.
		return false
	case r.ProtoMajor == 2:
		// The header becomes a GOAWAY that refuses the streams on the wire. A stop has a gentler one.
		return s.conns.crowded(c)
	default:
		return s.conns.crowded(c) || s.leaving.Load()
	}
}

// Draining takes a request's context and returns a channel that closes when Shutdown begins:
// the moment for a stream to say goodbye and return.
func Draining(ctx context.Context) <-chan struct{} {
	if c, ok := ctx.Value(connKey{}).(*conn); ok {
		return c.server.Draining()
	}
	return nil
}

// Draining returns the same channel as the function of that name.
func (s *Server) Draining() <-chan struct{} { return s.draining.Done() }
