// Command tracing is a service that sends OpenTelemetry spans of its requests and its job.
package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func main() { xihan.Main(setup) }

func setup(app *xihan.App) error {
	if err := addTracing(app); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Hello") })
	app.Handle(otelhttp.NewHandler(mux, "request"))
	app.Schedule(jobs.Job{Name: "report", When: jobs.Every(24 * time.Hour), Run: report})
	return nil
}

func addTracing(app *xihan.App) error {
	exporter, err := otlptracehttp.New(context.Background()) // reads OTEL_*, and connects to nothing yet
	if err != nil {
		return err
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter))
	otel.SetTracerProvider(provider)
	otel.SetTextMapPropagator(propagation.TraceContext{})

	app.Add(lifecycle.Feature{Name: "tracing", Stop: func(ctx context.Context) error {
		// A collector that is away must neither hold up a stop nor fail it.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			app.Log.Warn("the last spans were not sent", "error", err)
		}
		return nil
	}})
	return nil
}

func report(ctx context.Context, _ time.Time) error {
	_, span := otel.Tracer("jobs").Start(ctx, "report")
	defer span.End()
	return nil
}
