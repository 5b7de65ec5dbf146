// Package xihantest runs a whole app inside a test, with the setup function that its main gives to xihan.Main.
package xihantest

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/xihan-app/xihan-app/runtime/xihan"
)

// startTimeout is how long Start waits for the features.
const startTimeout = 30 * time.Second

// App is a started app. It leads, through the in-process election, and has no drain delay.
type App struct {
	*xihan.App
	URL         string       // of the HTTP port, such as http://127.0.0.1:41234
	AdminURL    string       // of the admin port
	GRPCAddress string       // the host and port for a gRPC client
	Client      *http.Client // gives up on a request after 30 s

	signal  context.CancelFunc
	exited  chan struct{}
	result  error // of Run, once exited has closed
	stopped bool  // by a call to Stop, whose caller judges the result
}

// Start sets the app up and starts it on loopback ports, or fails the test. When the test ends it stops the app,
// and fails the test unless that stop is clean. The app logs to the test's output.
//
// The app reads appsettings.json in the working directory, and the variables in env, such as "Shop__Banner=open".
// It sees none of the process's variables or arguments.
func Start(t testing.TB, setup func(*xihan.App) error, env ...string) *App {
	t.Helper()
	output := &output{to: t.Output()}
	t.Cleanup(output.close)
	options := xihan.Options{
		Env:           append([]string{}, env...), // not nil, which would mean the process's
		Args:          []string{},
		Logger:        slog.New(slog.NewTextHandler(output, &slog.HandlerOptions{Level: slog.LevelDebug})),
		HTTPListener:  listen(t),
		GRPCListener:  listen(t),
		AdminListener: listen(t),
	}
	app, err := xihan.New(options)
	if err == nil {
		err = setup(app)
	}
	if err != nil {
		t.Fatalf("set the app up: %v", err)
	}

	ctx, signal := context.WithCancel(context.Background())
	a := &App{
		App:         app,
		URL:         "http://" + options.HTTPListener.Addr().String(),
		AdminURL:    "http://" + options.AdminListener.Addr().String(),
		GRPCAddress: options.GRPCListener.Addr().String(),
		Client:      &http.Client{Transport: new(http.Transport), Timeout: 30 * time.Second},
		signal:      signal,
		exited:      make(chan struct{}),
	}
	go func() {
		defer close(a.exited)
		a.result = app.Run(ctx)
	}()
	t.Cleanup(func() {
		a.Client.CloseIdleConnections()
		judged := a.stopped
		if err := a.Stop(); err != nil && !judged {
			t.Errorf("the app did not stop cleanly: %v", err)
		}
	})
	select {
	case <-app.Ready():
	case <-a.exited:
		t.Fatalf("the app did not start: %v", a.Stop())
	case <-time.After(startTimeout):
		t.Fatalf("the app did not start within %s; its stop gave: %v", startTimeout, a.Stop())
	}
	return a
}

// Stop stops the app as SIGTERM would, and returns the result of its Run, which is then the caller's to judge.
func (a *App) Stop() error {
	a.stopped = true
	a.signal()
	<-a.exited // within the stop timeout
	return a.result
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// output drops what abandoned work logs after the test, where the testing package would panic.
type output struct {
	mu sync.Mutex
	to io.Writer
}

func (o *output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(line)
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.to = io.Discard
}
