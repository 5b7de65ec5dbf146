package xihan_test

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
)

// crowd is how many HTTP/1 connections the server keeps alive.
const crowd = 1500

// answer reads a response's status and headers.
func (w wire) answer() (status int, header http.Header, last bool) {
	response, err := http.ReadResponse(bufio.NewReader(w), nil)
	require.NoError(w.t, err)
	require.NoError(w.t, response.Body.Close())
	return response.StatusCode, response.Header, response.Close
}

func (h *harness) crowdWithIdleConnections(t *testing.T) {
	for range crowd {
		w := h.connect(t)
		w.send("GET /health/live HTTP/1.1\r\nHost: app\r\n\r\n")
		_, _, last := w.answer()
		require.False(t, last)
	}
	pass(time.Second)
}

// goAways makes one h2c request, and returns the last stream ID of each GOAWAY that comes before the server closes.
func (w wire) goAways() (lastStreams []uint32) {
	const (
		preface  = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
		settings = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
		getRoot  = "\x00\x00\x03\x01\x05\x00\x00\x00\x01\x82\x86\x84"
		goAway   = 0x7
	)
	go w.send(preface + settings + getRoot)
	frames, err := io.ReadAll(w)
	require.NoError(w.t, err)
	for len(frames) > 0 {
		if frames[3] == goAway {
			lastStreams = append(lastStreams, binary.BigEndian.Uint32(frames[9:]))
		}
		length := binary.BigEndian.Uint32(frames) >> 8
		frames = frames[9+length:]
	}
	return lastStreams
}

func TestClientsThatConnectAtOnceAreAllServed(t *testing.T) {
	withServer(t, nil, func(t *testing.T, h *harness) {
		var wires []wire
		for range 5000 {
			wires = append(wires, h.connect(t))
		}
		assert.Equal(t, http.StatusOK, h.Get("/health/ready").Status)
		for _, w := range wires {
			_, err := io.WriteString(w, request)
			require.NoError(t, err)
			w.wantAnswer()
		}
	})
}

func TestCrowdedServerKeepsNoMoreConnectionsAlive(t *testing.T) {
	withServer(t, nil, func(t *testing.T, h *harness) {
		h.crowdWithIdleConnections(t)
		assert.True(t, h.Get("/").Close)

		proxy := h.h2c(t)
		for range 2 {
			assert.NoError(t, testkit.Fetch(proxy, "/").Err, "h2c has a count of its own")
			pass(time.Minute)
		}

		pass(10 * time.Minute)
		assert.False(t, h.Get("/").Close, "the idle ones have timed out")
	})
}

func TestProxiedUpgradeWorksWhileOthersAreSentAway(t *testing.T) {
	for name, sendAway := range map[string]func(*testing.T, *harness){
		"crowded":  func(t *testing.T, h *harness) { h.crowdWithIdleConnections(t) },
		"draining": func(_ *testing.T, h *harness) { h.signal() },
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, inPod, func(t *testing.T, h *harness) {
				backend := testkit.NewListener()
				defer backend.Close()
				go func() { _ = http.Serve(backend, http.HandlerFunc(acceptWebSocket)) }()
				proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "backend.test"})
				proxy.Transport = &http.Transport{DialContext: backend.Dial, DisableKeepAlives: true}
				h.Handle(proxy)
				h.start()
				sendAway(t, h)

				socket := h.connect(t)
				defer socket.Close()
				socket.send("GET / HTTP/1.1\r\nHost: app\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
				status, header, last := socket.answer()
				assert.Equal(t, http.StatusSwitchingProtocols, status)
				assert.Equal(t, []string{"Upgrade"}, header["Connection"])
				assert.False(t, last)

				offer := h.connect(t)
				offer.send("GET / HTTP/1.1\r\nHost: app\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n")
				_, _, last = offer.answer()
				assert.True(t, last, "an offer of h2c is an ordinary request")
			})
		})
	}
}

func acceptWebSocket(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != "websocket" {
		return
	}
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_ = conn.Close()
	}
}

func TestHijackedConnectionsGetTimeToSayGoodbye(t *testing.T) {
	for name, test := range map[string]struct {
		lingers, stop time.Duration
	}{
		"they close":      {0, 5100 * time.Millisecond},
		"they never will": {time.Hour, 7 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, inPod, func(t *testing.T, h *harness) {
				h.Handle(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					conn, _, err := http.NewResponseController(w).Hijack()
					require.NoError(t, err)
					go func() {
						<-h.Draining()
						time.Sleep(95 * time.Millisecond)
						_, _ = io.WriteString(conn, "goodbye")
						time.Sleep(test.lingers)
						_ = conn.Close()
					}()
				}))
				h.start()
				for range 200 {
					w := h.connect(t)
					w.send(request)
					go func() {
						if _, err := io.ReadFull(w, make([]byte, len("goodbye"))); err == nil {
							h.note("goodbye")
						}
					}()
				}
				assert.Equal(t, test.stop, h.stop())
				assert.NoError(t, h.err)
				assert.Equal(t, 200, len(h.notes()))
			})
		})
	}
}

func TestCallWhoseHandlerHasReturned(t *testing.T) {
	const halfAnUpload = "POST /upload HTTP/1.1\r\nHost: app\r\nContent-Length: 10\r\n\r\n12345"
	t.Run("gets its answer though its body stalls", func(t *testing.T) {
		withServer(t, []string{"XiHan__Kernel__StopTimeoutSeconds=120"}, func(t *testing.T, h *harness) {
			w := h.connect(t)
			w.send(halfAnUpload)
			h.signal()
			w.wantAnswer()
			assert.InDelta(t, 10.25, h.stop().Seconds(), 0.3, "5 s after the drain, and Go 1.27 lingers for half a second")
		})
	})
	t.Run("is named if its answer is never read", func(t *testing.T) {
		withApp(t, inPod, func(t *testing.T, h *harness) {
			h.start()
			h.connect(t).send("GET /report HTTP/1.1\r\nHost: app\r\n\r\n")
			assert.Equal(t, 24*time.Second, h.stop())
			assert.ErrorContains(t, h.err, "cancelled 1 in flight: GET /report")
		})
	})
}

func TestIdleConnectionsOutlastALoadBalancers(t *testing.T) {
	withServer(t, nil, func(t *testing.T, h *harness) {
		w, conn := h.connect(t), h.h2c(t)
		for range 2 {
			w.send(request)
			w.wantAnswer()
			assert.NoError(t, testkit.Fetch(conn, "/").Err)
			pass(10*time.Minute + 20*time.Second)
		}
		pass(time.Minute)
		_ = w.SetReadDeadline(time.Now().Add(time.Second))
		_, err := w.Read(make([]byte, 1))
		assert.Error(t, conn.Err())
		assert.ErrorIs(t, err, io.EOF, "but not for ever")
	})
}

func TestHeadersMustArriveInTime(t *testing.T) {
	half := strings.TrimSuffix(request, "\r\n")
	for name, begin := range map[string]func(wire){
		"on a silent connection": func(wire) {},
		"in the first request":   func(w wire) { w.send(half) },
		"in a later one": func(w wire) {
			w.send(request)
			w.wantAnswer()
			pass(time.Minute)
			w.send(half)
		},
		"in one that came with the last": func(w wire) {
			w.send(request + half)
			w.wantAnswer()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, nil, func(t *testing.T, h *harness) {
				w := h.connect(t)
				begin(w)
				began := time.Now()
				_, err := io.ReadAll(w)
				assert.NoError(t, err)
				assert.Equal(t, 30*time.Second, time.Since(began))
			})
		})
	}
}

func TestGoAway(t *testing.T) {
	t.Run("comes before an idle connection is closed", func(t *testing.T) {
		withServer(t, nil, func(t *testing.T, h *harness) {
			assert.Equal(t, []uint32{1}, h.connect(t).goAways())
		})
	})
	t.Run("of a stop accepts every stream on the wire", func(t *testing.T) {
		withServer(t, nil, func(t *testing.T, h *harness) {
			time.AfterFunc(time.Second, h.signal)
			assert.Equal(t, []uint32{math.MaxInt32}, h.connect(t).goAways())
		})
	})
	t.Run("of a stop never follows a lower one", func(t *testing.T) {
		withApp(t, inPod, func(t *testing.T, h *harness) {
			h.Handle(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Connection", "close")
				_ = http.NewResponseController(w).Flush()
				time.Sleep(10 * time.Second)
			}))
			h.start()
			time.AfterFunc(time.Second, h.signal)
			assert.Equal(t, []uint32{1}, h.connect(t).goAways())
		})
	})
}
