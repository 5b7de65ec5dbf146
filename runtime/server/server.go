// Package server serves HTTP/1, h2c and gRPC, and stops without dropping a call.
//
// A stop has two steps. Drain asks clients to leave while their requests are still served.
// Shutdown, once no new ones are routed here, refuses calls and waits for those in flight.
package server

import (
	"context"
	"errors"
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

// Server is an HTTP server that knows its calls in flight, hijacked ones included.
type Server struct {
	http     http.Server
	calls    inflight.Set[call]
	leaving  atomic.Bool
	draining chan struct{}
	announce func()
	cancel   context.CancelFunc
}

type call struct {
	ctx          context.Context
	method, path string
}

type (
	drainingKey struct{}
	connKey     struct{}
)

// New returns a Server for handler.
func New(handler http.Handler, log *slog.Logger) *Server {
	s := &Server{draining: make(chan struct{})}
	s.announce = sync.OnceFunc(func() { close(s.draining) })
	base, cancel := context.WithCancel(context.WithValue(context.Background(), drainingKey{}, s.draining))
	s.cancel = cancel
	s.http = http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer s.calls.Done(s.calls.Add(call{r.Context(), r.Method, r.URL.Path}))
			if s.leaving.Load() {
				w.Header().Set("Connection", "close") // HTTP/2 turns this into GOAWAY
			}
			handler.ServeHTTP(w, r)
		}),
		// No IdleTimeout: closing an idle connection can lose a request that is on its way.
		ReadHeaderTimeout: 30 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return base },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		ErrorLog:  slog.NewLogLogger(log.Handler(), slog.LevelError),
		Protocols: new(http.Protocols),
	}
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	return s
}

// Draining takes a request's context and returns a channel that closes when Shutdown begins:
// the moment for a stream to say goodbye and return.
func Draining(ctx context.Context) <-chan struct{} {
	draining, _ := ctx.Value(drainingKey{}).(chan struct{})
	return draining
}

// Draining returns the same channel as the function of that name.
func (s *Server) Draining() <-chan struct{} { return s.draining }

// Serve accepts connections until Shutdown, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Drain makes each later response the last on its connection. Idle connections stay open,
// because their client may be sending at this moment.
func (s *Server) Drain() { s.leaving.Store(true) }

// Shutdown refuses new calls and waits for those in flight.
// When ctx ends first, it cancels them and returns an error that names them.
func (s *Server) Shutdown(ctx context.Context) error {
	s.announce()
	_ = s.http.Shutdown(ctx) // what it leaves unfinished is in s.calls
	var names []string
	left := s.calls.Wait(ctx)
	s.cancel()
	_ = s.http.Close()
	for _, call := range left {
		if conn, ok := call.ctx.Value(connKey{}).(net.Conn); ok {
			_ = conn.Close() // net/http no longer knows a hijacked connection
		}
		names = append(names, call.method+" "+call.path)
	}
	if len(left) == 0 {
		return nil
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return fmt.Errorf("cancelled %d in flight: %s", len(left), strings.Join(names[:min(len(names), 20)], ", "))
}

// Wait blocks until the handlers that Shutdown cancelled have returned, or ctx ends.
func (s *Server) Wait(ctx context.Context) { s.calls.Wait(ctx) }
