package testkit

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// Pass lets fake time go by, and waits for what it set off.
func Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Background runs fn until the test ends, or until the returned function is called, which waits for it.
func Background(t *testing.T, fn func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { fn(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// Journal collects lines from any goroutine, log lines included.
type Journal struct {
	mu    sync.Mutex
	lines []string
}

// Add appends a line.
func (j *Journal) Add(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

func (j *Journal) Write(line []byte) (int, error) {
	j.Add(strings.TrimSpace(string(line)))
	return len(line), nil
}

// Logger writes to the Journal.
func (j *Journal) Logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(j, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// Lines returns those that contain part.
func (j *Journal) Lines(part string) (found []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, line := range j.lines {
		if strings.Contains(line, part) {
			found = append(found, line)
		}
	}
	return found
}

// Swap puts a new generation of files into dir, in the steps that the kubelet takes.
func Swap(t testing.TB, dir string, files map[string]string) {
	generation, err := os.MkdirTemp(dir, "..generation") //nolint:usetesting // it must be inside dir
	require.NoError(t, err)
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(generation, name), []byte(text), 0o600))
	}
	data := filepath.Join(dir, "..data")
	old, _ := os.Readlink(data)
	require.NoError(t, os.Symlink(filepath.Base(generation), data+"_tmp"))
	require.NoError(t, os.Rename(data+"_tmp", data))
	for name := range files {
		_ = os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)) // it may exist
	}
	if old != "" {
		require.NoError(t, os.RemoveAll(filepath.Join(dir, old)))
	}
}

// Listener is a net.Listener in memory.
type Listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// NewListener returns an open Listener.
func NewListener() *Listener {
	return &Listener{conns: make(chan net.Conn), closed: make(chan struct{})}
}

// Accept waits for Dial.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close refuses later dials.
func (l *Listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

// Addr is a placeholder.
func (l *Listener) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }

// Dial connects to the Listener.
func (l *Listener) Dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Reply is the outcome of a request.
type Reply struct {
	Status int
	Body   string
	Close  bool
	Err    error
}

// Get fetches a path on a new connection that asks to be kept alive.
func (l *Listener) Get(path string) Reply {
	transport := &http.Transport{DialContext: l.Dial}
	defer transport.CloseIdleConnections()
	return Fetch(transport, path)
}

// Fetch gets a path through transport.
func Fetch(transport http.RoundTripper, path string) Reply {
	response, err := (&http.Client{Transport: transport}).Get("http://app.test" + path)
	if err != nil {
		return Reply{Err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, string(body), response.Close, err}
}
