// The sample service shows probes, an ordered stop, a config reload and an election.
package main

import (
	"context"
	"embed"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

// The lowest layer of the configuration travels inside the binary.
//
//go:embed appsettings.json
var defaults embed.FS

// Options is the section "Sample" of the configuration.
type Options struct {
	Banner string
}

func main() {
	xihan.MainWith(xihan.Options{Files: defaults}, setup)
}

// setup only registers. Nothing runs until it has returned.
func setup(app *xihan.App) error {
	options, err := config.Bind(app.Config, "Sample", Options{Banner: "Hello from XiHan"})
	if err != nil {
		return err
	}
	options.OnChange(func(now Options) { app.Log.Info("banner changed", "banner", now.Banner) })

	// Real features have a Start and a Stop. These only show their order in the log.
	app.Add(lifecycle.Feature{Name: "store"})
	app.Add(lifecycle.Feature{Name: "cache"})
	app.Add(lifecycle.Feature{Name: "notifier"})

	// Only the leader runs this, so only its count grows.
	var ticks atomic.Int64
	app.Schedule(jobs.Job{
		Name: "heartbeat",
		When: jobs.Every(10 * time.Second),
		Run: func(_ context.Context, slot time.Time) error {
			app.Log.Info("heartbeat", "slot", slot, "ticks", ticks.Add(1))
			return nil
		},
	})

	app.Handle(routes(app, options, &ticks))
	return nil
}
