package server_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"

	"github.com/xihan-app/xihan-app/runtime/server"
)

func Example() {
	stream := server.New(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-server.Draining(r.Context())
		fmt.Fprint(w, "goodbye")
	}), slog.Default())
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

	stream.Drain() // a real service now waits until it has left its load balancer
	err = stream.Shutdown(context.Background())
	body, _ := io.ReadAll(response.Body)
	fmt.Println(string(body), err)
	// Output: goodbye <nil>
}
