package xihan_test

import (
	"context"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var pass = testkit.Pass

// The environments of a Pod, whose API server is always the harness's own.
var (
	inPod     = []string{"KUBERNETES_SERVICE_HOST=api.test", "POD_NAMESPACE=ns", "XIHAN_POD_NAME=pod"}
	withLease = append([]string{"XiHan__Scheduling__Kubernetes__Lease=jobs"}, inPod...)
)

// A harness is a whole app on fake time, with a network in memory.
type harness struct {
	*xihan.App
	*testkit.Listener
	admin *testkit.Listener
	api   testkit.API
	link  testkit.Link
	log   testkit.Journal

	signal   func()
	signalAt time.Time
	exited   chan struct{}
	exitAt   time.Time
	err      error
}

func withApp(t *testing.T, env []string, test func(*testing.T, *harness)) {
	synctest.Test(t, func(t *testing.T) {
		h := &harness{Listener: testkit.NewListener(), admin: testkit.NewListener()}
		h.api.Set(&testkit.Object{Data: map[string]string{"a.json": "{}"}})
		var err error
		h.App, err = xihan.New(xihan.Options{
			Env: append([]string{"TMPDIR=" + t.TempDir()}, env...), Args: []string{}, Files: fstest.MapFS{},
			Logger: h.log.Logger(), HTTPListener: h.Listener, AdminListener: h.admin, Cluster: h.api.Cluster(h.link.Network),
		})
		require.NoError(t, err)
		defer pass(2 * time.Hour) // for what the test left hanging
		defer h.stop()
		test(t, h)
	})
}

func (h *harness) start() {
	ctx, cancel := context.WithCancel(context.Background())
	h.exited, h.signalAt = make(chan struct{}), time.Now()
	h.signal = func() {
		synctest.Wait() // so that a connection that is closing does not delay the stop
		if h.State() != lifecycle.Draining {
			h.signalAt = time.Now()
		}
		cancel()
		synctest.Wait()
	}
	go func() {
		defer close(h.exited)
		h.err = h.Run(ctx)
		h.exitAt = time.Now()
	}()
	synctest.Wait()
}

// stop sends the signal, unless that has been done, and returns how long the app took to exit.
func (h *harness) stop() time.Duration {
	h.signal()
	<-h.exited
	return h.exitAt.Sub(h.signalAt)
}

// note logs an event with the time since the signal.
func (h *harness) note(event string) { h.log.Add("> " + event + " " + time.Since(h.signalAt).String()) }

func (h *harness) notes() []string { return h.log.Lines("> ") }

func (h *harness) feature(name string) lifecycle.Feature {
	return lifecycle.Feature{Name: name, Stop: func(context.Context) error { h.note("stop " + name); return nil }}
}

func hang(context.Context) error {
	time.Sleep(time.Hour)
	return nil
}

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}
