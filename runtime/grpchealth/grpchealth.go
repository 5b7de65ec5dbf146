// Package grpchealth serves gRPC's health protocol in step with an app's stop.
// A program that does not import it does not link gRPC.
package grpchealth

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/xihan-app/xihan-app/runtime/xihan"
)

// Register adds the health service to server. Call it during setup, in place of registering the stock one.
//
// It says SERVING until the app is asked to stop, and NOT_SERVING from then on, so that clients leave during the drain.
// Each Watch ends when the drain does. The result can set the status of single services.
func Register(app *xihan.App, server grpc.ServiceRegistrar) *health.Server {
	status := health.NewServer()
	healthpb.RegisterHealthServer(server, service{status, app.Draining()})
	app.Go("gRPC health", func(context.Context) error {
		<-app.Stopping()
		status.Shutdown()
		return nil
	})
	return status
}

type service struct {
	*health.Server
	draining <-chan struct{}
}

// Watch returns at the drain's end. The stock one waits for its client, and would hold the stop until it was cut.
func (s service) Watch(request *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	go func() {
		select {
		case <-s.draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	return s.Server.Watch(request, watchStream{stream, ctx})
}

// A watchStream is a stream with another context.
type watchStream struct {
	healthpb.Health_WatchServer
	ctx context.Context
}

func (s watchStream) Context() context.Context { return s.ctx }
