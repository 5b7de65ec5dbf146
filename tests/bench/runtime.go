package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/knadh/koanf/v2"
	"github.com/spf13/viper"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/xihan"
	"github.com/xihan-app/xihan-app/tests/internal/cluster"
	"github.com/xihan-app/xihan-app/tests/internal/load"
)

var silent = slog.New(slog.DiscardHandler)

func binarySize(s *scope) []row {
	size := func(dir string) float64 {
		info, err := os.Stat(cluster.Build(s, dir))
		s.must(err)
		return float64(info.Size())
	}
	us, them := size("sample"), size(peerDir)
	return []row{row{measure: "Stripped binary", ours: megabytes(us), peer: megabytes(them), ratio: them / us}.wanting(2, "half or less")}
}

func configRead(s *scope) []row {
	const banner = "Hello"
	const file = `{"sample": {"banner": "` + banner + `"}}`
	store, err := config.Load(config.Sources{Files: fstest.MapFS{"appsettings.json": {Data: []byte(file)}}, Log: silent})
	s.must(err)
	section, err := config.Bind(store, "Sample", struct{ Banner string }{})
	s.must(err)
	v := viper.New()
	v.SetConfigType("json")
	s.must(v.ReadConfig(strings.NewReader(file)))
	k := koanf.New(".")
	s.must(k.Set("sample.banner", banner))

	// The key is in lower case already, which spares viper an allocation.
	readers := []func() string{
		func() string { return section.Current().Banner },
		func() string { return v.GetString("sample.banner") },
		func() string { return k.String("sample.banner") },
	}
	allocations := make([]float64, len(readers))
	var sides []func() float64
	for i, read := range readers {
		allocations[i] = testing.AllocsPerRun(1000, func() { read() })
		sides = append(sides, func() float64 { return timeInParallel(s, read, banner) })
	}
	took := interleave(s.size(5, 1), sides...)

	var rows []row
	for i, name := range []string{"viper", "koanf"} {
		r := compareTimes("Reading a config value in parallel, against "+name, took[0], took[i+1]).wanting(20, "20× faster, no allocation")
		r.ours += fmt.Sprintf(", %v allocs/op", allocations[0])
		r.peer += fmt.Sprintf(", %v allocs/op", allocations[i+1])
		r.met = r.met && allocations[0] == 0
		rows = append(rows, r)
	}
	return rows
}

// timeInParallel returns the wall time for each read while every core reads.
func timeInParallel(s *scope, read func() string, want string) float64 {
	var wrong atomic.Bool
	result := testing.Benchmark(func(b *testing.B) {
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				if len(read()) != len(want) {
					wrong.Store(true)
				}
			}
		})
	})
	if wrong.Load() {
		s.Fatalf("read %q, want %q", read(), want)
	}
	return result.T.Seconds() / float64(result.N)
}

func throughput(s *scope) []row {
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Hello") })
	address, stop := startApp(s, func(app *xihan.App) { app.Handle(handler) })
	defer stop()
	listener, bare := listen(s), &http.Server{Handler: handler}
	go func() { _ = bare.Serve(listener) }()
	defer bare.Close()

	rate := func(address string) func() float64 {
		return func() float64 {
			ctx, cancel := context.WithTimeout(s.Context(), 200*time.Millisecond)
			defer cancel()
			var generator load.Generator
			took := timed(func() { generator.Run(ctx, address, load.Plan{Path: "/", KeepAlive: 32}) })
			report := generator.Report()
			if len(report.Errors) > 0 {
				s.Fatalf("requests failed: %q", report.Errors)
			}
			return float64(report.KeepAlive.Sent) / took
		}
	}
	rates := interleave(s.size(120, 20), rate(address), rate(listener.Addr().String()))
	// The machine's speed drifts by more than the sides differ, so each round is compared with itself.
	var ratios samples
	for round, us := range rates[0] {
		ratios = append(ratios, us/rates[1][round])
	}
	show := func(r samples) string { return fmt.Sprintf("%s (worst %s)", figure(r.median()), figure(slices.Min(r))) }
	return []row{row{
		measure: "Requests a second, against bare `net/http`",
		ours:    show(rates[0]), peer: show(rates[1]), ratio: ratios.median(),
	}.wanting(0.9, "at least 90%")}
}

// startApp runs a whole app on loopback. Calling stop does what SIGTERM does, and waits for the end.
func startApp(s *scope, setup func(*xihan.App)) (address string, stop func()) {
	listener := listen(s)
	app, err := xihan.New(xihan.Options{Env: []string{}, Args: []string{}, Files: fstest.MapFS{}, Logger: silent, HTTPListener: listener})
	s.must(err)
	setup(app)
	ctx, cancel := context.WithCancel(s.Context())
	ended := make(chan error, 1)
	go func() { ended <- app.Run(ctx) }()
	select {
	case <-app.Ready():
	case err := <-ended:
		s.Fatalf("the app did not start: %v", err)
	}
	return listener.Addr().String(), func() {
		cancel()
		s.must(<-ended)
	}
}

func listen(s *scope) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	return listener
}
