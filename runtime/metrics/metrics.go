// Package metrics exposes an app's state, leadership, reloads and job runs to Prometheus.
// A program that does not import it does not link the Prometheus client.
package metrics

import (
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

// replacing makes one step of unregistering and registering, for tests that start their apps in parallel.
var replacing sync.Mutex

// Register adds the app's metrics to a registry. Call it during setup.
// They replace those of any earlier app, so the apps of one test binary can share the default registry.
func Register(app *xihan.App, registry prometheus.Registerer) error {
	reloads := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "xihan_config_reloads_total",
		Help: "Reloads of the configuration, by result.",
	}, []string{"result"})
	// Both series exist from the start, or increase() would miss the first failure.
	reloads.WithLabelValues("success")
	reloads.WithLabelValues("failure")
	app.Config.OnReload(func(err error) { reloads.WithLabelValues(result(err)).Inc() })

	runs := newJobMetrics(app)
	app.OnJobRun(runs.observe)

	replacing.Lock()
	defer replacing.Unlock()
	for _, collector := range []prometheus.Collector{gauges{app}, reloads, runs} {
		registry.Unregister(collector) // it finds a collector by the names of its metrics
		if err := registry.Register(collector); err != nil {
			return err
		}
	}
	return nil
}

var (
	stateDesc    = prometheus.NewDesc("xihan_state", "1 for the app's current state.", []string{"state"}, nil)
	degradedDesc = prometheus.NewDesc("xihan_degraded", "1 for each part that makes the app Degraded.", []string{"part"}, nil)
	leaderDesc   = prometheus.NewDesc("xihan_leader", "1 while this instance leads.", nil, nil)
	rejectedDesc = prometheus.NewDesc("xihan_config_rejected", "1 while this instance keeps its last good configuration.", nil, nil)
)

// gauges reads the app at each scrape.
type gauges struct{ app *xihan.App }

func (gauges) Describe(out chan<- *prometheus.Desc) {
	out <- stateDesc
	out <- degradedDesc
	out <- leaderDesc
	out <- rejectedDesc
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	flag := func(desc *prometheus.Desc, set bool, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, bit(set), labels...)
	}
	current := g.app.State()
	for _, state := range []lifecycle.State{lifecycle.Starting, lifecycle.Ready, lifecycle.Degraded, lifecycle.Draining} {
		flag(stateDesc, state == current, string(state))
	}
	for _, problem := range g.app.Degraded() {
		// A label must be UTF-8, and a part is named by the app.
		flag(degradedDesc, true, strings.ToValidUTF8(problem.Part, "?"))
	}
	flag(leaderDesc, g.app.Leadership().Leading)
	flag(rejectedDesc, g.app.Config.Rejected())
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func result(err error) string {
	if err != nil {
		return "failure"
	}
	return "success"
}
