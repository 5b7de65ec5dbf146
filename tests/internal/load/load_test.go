package load_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xihan-app/xihan-app/tests/internal/load"
)

func TestEveryFailureIsCounted(t *testing.T) {
	const requests = 30
	for name, test := range map[string]struct {
		plan        load.Plan
		everyThird  http.HandlerFunc
		want        load.Report
		connections int64
	}{
		"a dropped keep-alive connection is not retried": {
			plan:        load.Plan{KeepAlive: 1},
			everyThird:  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			want:        load.Report{KeepAlive: load.Count{Sent: requests, Failed: 10}},
			connections: 10,
		},
		"a connection closed in good order is no failure": {
			plan:        load.Plan{KeepAlive: 1},
			everyThird:  func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") },
			want:        load.Report{KeepAlive: load.Count{Sent: requests}},
			connections: 10,
		},
		"an error status on a new connection": {
			plan:        load.Plan{Fresh: 1},
			everyThird:  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
			want:        load.Report{Fresh: load.Count{Sent: requests, Failed: 10}},
			connections: requests,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var served, connections atomic.Int64
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if served.Add(1) == requests {
					stop()
				}
				if served.Load()%3 == 0 {
					test.everyThird(w, r)
				}
			}))
			server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					connections.Add(1)
				}
			}
			server.Start()
			defer server.Close()

			var generator load.Generator
			test.plan.Path = "/"
			generator.Run(ctx, server.Listener.Addr().String(), test.plan)

			report := generator.Report()
			assert.Equal(t, test.want.Fresh, report.Fresh)
			assert.Equal(t, test.want.KeepAlive, report.KeepAlive)
			assert.Len(t, report.Errors, report.Fresh.Failed+report.KeepAlive.Failed)
			assert.Equal(t, test.connections, connections.Load())
		})
	}
}
