package grpchealth_test

import (
	"google.golang.org/grpc"

	"github.com/xihan-app/xihan-app/runtime/grpchealth"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func Example() {
	xihan.Main(func(app *xihan.App) error {
		server := grpc.NewServer()
		grpchealth.Register(app, server)
		app.ServeGRPC(server)
		return nil
	})
}
