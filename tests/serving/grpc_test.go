package serving_test

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/xihan-app/xihan-app/runtime/grpchealth"
	"github.com/xihan-app/xihan-app/runtime/xihan"
	"github.com/xihan-app/xihan-app/runtime/xihantest"
)

func startGRPC(t *testing.T, drainDelay string) (*xihantest.App, healthpb.HealthClient) {
	app := xihantest.Start(t, func(app *xihan.App) error {
		server := grpc.NewServer()
		grpchealth.Register(app, server)
		app.ServeGRPC(server)
		return nil
	}, "XiHan__Kernel__DrainDelaySeconds="+drainDelay)
	conn, err := grpc.NewClient(app.GRPCAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return app, healthpb.NewHealthClient(conn)
}

func TestHealthWatchSeesNotServingAndEnds(t *testing.T) {
	t.Parallel()
	app, client := startGRPC(t, "2")
	watch, err := client.Watch(t.Context(), &healthpb.HealthCheckRequest{})
	require.NoError(t, err)
	reply, err := watch.Recv()
	require.NoError(t, err)
	assert.Equal(t, healthpb.HealthCheckResponse_SERVING, reply.GetStatus())

	assert.NoError(t, app.Stop(), "a call that had to be cancelled would be an error")
	reply, _ = watch.Recv()
	assert.Equal(t, healthpb.HealthCheckResponse_NOT_SERVING, reply.GetStatus())
	_, err = watch.Recv()
	assert.ErrorContains(t, err, "Stream has ended")
}

func TestUnfinishedHandshakeDoesNotHoldUpAStop(t *testing.T) {
	for name, sent := range map[string]string{"silence": "", "half a preface": "PRI * HTTP/2.0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, client := startGRPC(t, "0")
			conn, err := net.Dial("tcp", app.GRPCAddress)
			require.NoError(t, err)
			defer conn.Close()
			_, err = io.WriteString(conn, sent)
			require.NoError(t, err)
			_, err = conn.Read(make([]byte, 1)) // the server's SETTINGS
			require.NoError(t, err)
			_, err = client.Check(t.Context(), &healthpb.HealthCheckRequest{})
			require.NoError(t, err)

			assert.NoError(t, app.Stop())
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err = client.Check(ctx, &healthpb.HealthCheckRequest{})
			assert.Error(t, err, "no call is served after the features have stopped")
		})
	}
}
