package xihan_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
)

const request = "GET / HTTP/1.1\r\nHost: app\r\n\r\n"

// withServer runs test on a started app in a Pod. The path /download takes 35 s.
func withServer(t *testing.T, env []string, test func(*testing.T, *harness)) {
	withApp(t, append(env, inPod...), func(t *testing.T, h *harness) {
		h.Handle(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/download" {
				_ = http.NewResponseController(w).Flush()
				time.Sleep(35 * time.Second)
			}
			_, _ = io.WriteString(w, r.Proto)
		}))
		h.start()
		test(t, h)
		h.stop()
		assert.NoError(t, h.err)
	})
}

// A wire is one HTTP/1 connection, on which nothing is retried.
type wire struct {
	net.Conn
	t *testing.T
}

func (h *harness) connect(t *testing.T) wire {
	conn, err := h.Dial(t.Context(), "", "")
	assert.NoError(t, err)
	return wire{conn, t}
}

func (w wire) send(text string) {
	_, err := io.WriteString(w, text)
	assert.NoError(w.t, err)
}

func (w wire) wantAnswer() {
	response, err := http.ReadResponse(bufio.NewReader(w), nil)
	if assert.NoError(w.t, err) {
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		assert.Equal(w.t, "HTTP/1.1", string(body))
	}
}

func (h *harness) h2c(t *testing.T) *http.ClientConn {
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: h.Dial}
	transport.Protocols.SetUnencryptedHTTP2(true)
	conn, err := transport.NewClientConn(t.Context(), "http", "app.test:80")
	require.NoError(t, err)
	return conn
}

func TestDrainLastsUntilRequestsStopComing(t *testing.T) {
	for name, test := range map[string]struct {
		env        []string
		path       string
		last, want time.Duration
	}{
		"the balancer is quick":  {nil, "/", time.Second, 5 * time.Second},
		"the balancer is slow":   {nil, "/", 9 * time.Second, 11 * time.Second},
		"it never notices":       {nil, "/", 14 * time.Second, 15 * time.Second},
		"probes do not count":    {nil, "/health/ready", 4 * time.Second, 5 * time.Second},
		"a short delay":          {[]string{"XiHan__Kernel__DrainDelaySeconds=1.5"}, "/", 3 * time.Second, 4500 * time.Millisecond},
		"no delay, so no wait":   {[]string{"XiHan__Kernel__DrainDelaySeconds=0"}, "/", 0, 0},
		"the longest delay":      {[]string{"XiHan__Kernel__DrainDelaySeconds=15"}, "/", 0, 15 * time.Second},
		"a third of a short one": {[]string{"XiHan__Kernel__StopTimeoutSeconds=6"}, "/", 0, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, test.env, func(t *testing.T, h *harness) {
				h.Get(test.path)
				h.signal()
				for range test.last / time.Second {
					pass(time.Second)
					reply := h.Get(test.path)
					assert.NoError(t, reply.Err)
					assert.True(t, reply.Close)
				}
				assert.Equal(t, test.want, h.stop())
			})
		})
	}
}

func TestRequestsAtTheEndOfTheDrainAreServed(t *testing.T) {
	t.Run("headers that straddle it", func(t *testing.T) {
		withServer(t, nil, func(t *testing.T, h *harness) {
			w := h.connect(t)
			w.send(request)
			w.wantAnswer()
			h.signal()
			pass(4 * time.Second)
			w.send("GET / HTTP/1.1\r\n")
			pass(4 * time.Second)
			w.send("Host: app\r\n\r\n")
			w.wantAnswer()
		})
	})
	t.Run("the first on a connection opened earlier", func(t *testing.T) {
		withServer(t, nil, func(t *testing.T, h *harness) {
			w := h.connect(t)
			h.signal()
			pass(6 * time.Second)
			w.send(request)
			w.wantAnswer()
		})
	})
	t.Run("one that follows a download", func(t *testing.T) {
		withServer(t, nil, func(t *testing.T, h *harness) {
			w := h.connect(t)
			w.send("GET /download HTTP/1.1\r\nHost: app\r\n\r\n")
			time.AfterFunc(25*time.Second, h.signal)
			w.wantAnswer()
			pass(time.Second)
			w.send(request)
			w.wantAnswer()
		})
	})
}

func TestUnusedConnectionsDoNotHoldUpAStop(t *testing.T) {
	for name, test := range map[string]struct {
		delay string
		open  func(*testing.T, *harness)
		want  time.Duration
	}{
		"kept alive":           {"5", func(t *testing.T, h *harness) { w := h.connect(t); w.send(request); w.wantAnswer() }, 5 * time.Second},
		"silent":               {"5", func(t *testing.T, h *harness) { h.connect(t) }, 7 * time.Second},
		"silent, and no delay": {"0", func(t *testing.T, h *harness) { h.connect(t) }, 0},
		"half a request":       {"5", func(t *testing.T, h *harness) { h.connect(t).send("GET") }, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, []string{"XiHan__Kernel__DrainDelaySeconds=" + test.delay}, func(t *testing.T, h *harness) {
				test.open(t, h)
				assert.Equal(t, test.want, h.stop())
			})
		})
	}
	t.Run("HTTP/2", func(t *testing.T) {
		withServer(t, nil, func(t *testing.T, h *harness) {
			testkit.Fetch(h.h2c(t), "/")
			took := h.stop()
			// Go 1.27's client closes at the GOAWAY, and 1.26's waits for the server to.
			assert.GreaterOrEqual(t, took, 5*time.Second)
			assert.LessOrEqual(t, took, 5250*time.Millisecond)
		})
	})
}

func TestBusyHTTP2ClientIsMovedOnAfterTheDelay(t *testing.T) {
	withServer(t, nil, func(t *testing.T, h *harness) {
		conn := h.h2c(t)
		h.signal()
		served := 0
		for testkit.Fetch(conn, "/").Err == nil {
			served++
			pass(300 * time.Millisecond)
		}
		assert.Equal(t, 17, served, "until 4.8 s")
		assert.Less(t, h.stop(), 8*time.Second)
	})
}
