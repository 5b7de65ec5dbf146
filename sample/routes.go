package main

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func routes(app *xihan.App, options *config.Section[Options], ticks *atomic.Int64) http.Handler {
	host, _ := os.Hostname()
	pod := cmp.Or(os.Getenv("XIHAN_POD_NAME"), host)
	mux := http.NewServeMux()

	// Current returns the latest good value, so a handler sees a reload on its next request.
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, fields{"banner": options.Current().Banner, "pod": pod})
	})
	mux.HandleFunc("GET /banner", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, options.Current().Banner)
	})
	mux.HandleFunc("/config", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, fields{
			"banner":             options.Current().Banner,
			"configPath":         os.Getenv("XIHAN_CONFIG_PATH"),
			"stopTimeoutSeconds": app.StopTimeout().Seconds(),
		})
	})
	mux.HandleFunc("GET /leader", func(w http.ResponseWriter, _ *http.Request) {
		status := app.Leadership()
		reply(w, fields{"holder": status.Holder, "election": status.Election, "isLeader": status.Leading, "ticks": ticks.Load()})
	})

	// Delete the Pod during this call, and it still gets its answer.
	mux.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {
		seconds, err := strconv.Atoi(r.URL.Query().Get("seconds"))
		if err != nil || seconds < 0 || seconds > 60 {
			http.Error(w, "seconds must be from 0 to 60", http.StatusBadRequest)
			return
		}
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
			reply(w, fields{"pod": pod, "state": app.State()})
		case <-r.Context().Done():
		}
	})
	return mux
}

type fields map[string]any

func reply(w http.ResponseWriter, body fields) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}
