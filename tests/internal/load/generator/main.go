// Command generator sends load from a Pod. Its arguments are the address and a load.Plan as JSON.
// On port 8080, /report answers with the outcome so far, and /stop ends the load first.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/xihan-app/xihan-app/tests/internal/load"
)

// limit ends the load of a test that died before it could.
const limit = 20 * time.Minute

func main() {
	var plan load.Plan
	if len(os.Args) != 3 || json.Unmarshal([]byte(os.Args[2]), &plan) != nil {
		log.Fatal("usage: generator HOST:PORT PLAN-JSON")
	}
	ctx, stop := context.WithTimeout(context.Background(), limit)
	var generator load.Generator
	var running sync.WaitGroup
	running.Go(func() { generator.Run(ctx, os.Args[1], plan) })

	report := func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(generator.Report()) }
	http.HandleFunc("/report", report)
	http.HandleFunc("/stop", func(w http.ResponseWriter, r *http.Request) {
		stop()
		running.Wait()
		report(w, r)
	})
	log.Fatal((&http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
