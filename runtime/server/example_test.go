package server_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/xihan-app/xihan-app/runtime/server"
)

func Example() {
	stream := server.New(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-server.Draining(r.Context())
		fmt.Fprint(w, "goodbye")
	}), slog.Default())
	stream.HTTP.MaxHeaderBytes = 64 << 10
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go func() { _ = stream.Serve(listener) }()
	response, err := http.Get("http://" + listener.Addr().String())
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	stream.Drain() // a real service now waits until it has left its load balancer
	stream.AwaitQuiet(ctx, 100*time.Millisecond)
	err = stream.Shutdown(ctx)
	body, _ := io.ReadAll(response.Body)
	fmt.Println(string(body), err)
	// Output: goodbye <nil>
}
