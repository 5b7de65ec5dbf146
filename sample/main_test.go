package main

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func TestServesWithNoCluster(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	app, err := xihan.New(xihan.Options{Env: []string{}, Files: defaults, HTTPListener: listener, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.NoError(t, setup(app))
	ctx, stop := context.WithCancel(t.Context())
	exited := make(chan error)
	go func() { exited <- app.Run(ctx) }()
	<-app.Ready()

	for path, want := range map[string]string{
		"/":       `"banner":"Hello from appsettings.json"`,
		"/banner": "Hello from appsettings.json",
		"/config": `"stopTimeoutSeconds":30`,
		"/leader": `"election":"InMemoryLeaderElection"`,
	} {
		response, err := http.Get("http://" + listener.Addr().String() + path)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, string(body), want)
	}
	stop()
	assert.NoError(t, <-exited)
}
