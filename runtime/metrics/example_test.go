package metrics_test

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/xihan-app/xihan-app/runtime/metrics"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func Example() {
	app, err := xihan.New(xihan.Options{Env: []string{}})
	if err != nil {
		panic(err)
	}
	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	if err := metrics.Register(app, registry); err != nil {
		panic(err)
	}
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	app.HandleAdmin(mux)

	families, _ := registry.Gather()
	for _, family := range families {
		fmt.Println(family.GetName())
	}
	// Output:
	// xihan_config_rejected
	// xihan_config_reloads_total
	// xihan_leader
	// xihan_state
}
