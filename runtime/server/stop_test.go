package server_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/server"
)

// A busyListener's connections notice a past deadline late, as on a busy machine, and miss one that is replaced meanwhile.
type busyListener struct{ net.Listener }

func (l busyListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	return &busyConn{Conn: accepted}, err
}

type busyConn struct {
	net.Conn
	deadlines atomic.Int64
}

func (c *busyConn) SetReadDeadline(deadline time.Time) error {
	number := c.deadlines.Add(1)
	if deadline.IsZero() || deadline.After(time.Now()) {
		return c.Conn.SetReadDeadline(deadline)
	}
	time.AfterFunc(50*time.Millisecond, func() {
		if c.deadlines.Load() == number {
			_ = c.Conn.SetReadDeadline(deadline)
		}
	})
	return nil
}

func TestStopDoesNotWaitForABodyThatIsNotComing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream := func(_ http.ResponseWriter, r *http.Request) { <-server.Draining(r.Context()) }
		s := server.New(http.HandlerFunc(stream), slog.New(slog.DiscardHandler))
		listener := testkit.NewListener()
		go func() { assert.NoError(t, s.Serve(busyListener{listener})) }()
		keepsAlive := &http.Transport{DialContext: listener.Dial}
		go func() { assert.NoError(t, testkit.Fetch(keepsAlive, "/").Err) }()
		synctest.Wait()

		began := time.Now()
		assert.NoError(t, s.Shutdown(context.Background()))
		assert.Less(t, time.Since(began), time.Second)
	})
}
