// Command hello answers every request with five bytes, through the runtime or through bare net/http, as its argument
// says. It prints its address once it serves. A process of its own gives a server its own limit of open files.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Hello") }

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	if os.Args[1] == "bare" {
		fmt.Println(listener.Addr())
		log.Fatal(http.Serve(listener, http.HandlerFunc(hello)))
	}
	options := xihan.Options{Env: []string{}, Args: []string{}, Logger: slog.New(slog.DiscardHandler), HTTPListener: listener}
	xihan.MainWith(options, func(app *xihan.App) error {
		app.Handle(http.HandlerFunc(hello))
		app.Go("announce", func(context.Context) error {
			fmt.Println(listener.Addr())
			return nil
		})
		return nil
	})
}
