package server

import (
	"context"
	"errors"
	"net"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// GRPC is the part of a *grpc.Server that serving it takes, so that this package does not import gRPC.
type GRPC interface {
	Serve(net.Listener) error
	GracefulStop()
	Stop()
}

// ShutdownGRPC refuses new calls and waits for those in flight. When ctx ends first, it cancels them,
// and waits for their handlers until giveUp ends too.
func ShutdownGRPC(ctx, giveUp context.Context, server GRPC) error {
	stopped := guard.Go(func() error {
		server.GracefulStop()
		return nil
	})
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	go server.Stop() // it can block behind a handler that ignores its context
	select {
	case <-stopped:
	case <-giveUp.Done():
	}
	return errors.New("cancelled the calls in flight")
}
