package main

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/xihan-app/xihan-app/runtime/xihantest"
)

const callersTrace = "0af7651916cd43dd8448eb211c80319c"

func TestAStopSendsTheLastSpans(t *testing.T) {
	var traces sync.Map // by the span's name
	collectWith(t, func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		var export otlp.ExportTraceServiceRequest
		assert.NoError(t, proto.Unmarshal(body, &export))
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					traces.Store(span.Name, hex.EncodeToString(span.TraceId))
				}
			}
		}
	})
	app := xihantest.Start(t, setup)
	get(t, app, "/hello")
	get(t, app, "/health/ready")
	require.NoError(t, app.RunJob(t.Context(), "report"))

	require.NoError(t, app.Stop())

	var names []any
	for name := range traces.Range {
		names = append(names, name)
	}
	assert.ElementsMatch(t, []any{"GET /hello", "report"}, names, "a probe has no span")
	request, _ := traces.Load("GET /hello")
	assert.Equal(t, callersTrace, request)
}

func TestACollectorThatHangsDoesNotFailTheStop(t *testing.T) {
	collectWith(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	app := xihantest.Start(t, setup, "XiHan__Kernel__StopTimeoutSeconds=5")
	get(t, app, "/hello")

	assert.NoError(t, app.Stop())
}

func collectWith(t *testing.T, handler http.HandlerFunc) {
	t.Helper()
	collector := httptest.NewServer(handler)
	t.Cleanup(collector.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000") // so that only the stop sends a batch
}

func get(t *testing.T, app *xihantest.App, path string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, app.URL+path, nil)
	require.NoError(t, err)
	request.Header.Set("Traceparent", "00-"+callersTrace+"-b7ad6b7169203331-01")
	response, err := app.Client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
}
