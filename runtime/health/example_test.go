package health_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"

	"github.com/xihan-app/xihan-app/runtime/health"
)

func Example() {
	monitor := health.New(slog.New(slog.DiscardHandler))
	probe := func() {
		reply := httptest.NewRecorder()
		monitor.Handler(http.NotFoundHandler()).ServeHTTP(reply, httptest.NewRequest("GET", "/health/ready", nil))
		fmt.Println(reply.Code, reply.Body)
	}
	probe()
	monitor.Open()
	monitor.Report("database", errors.New("connection refused"))
	probe()
	monitor.Drain()
	probe()
	// Output:
	// 503 {"status":"fail","state":"Starting"}
	// 200 {"status":"pass","state":"Degraded"}
	// 503 {"status":"fail","state":"Draining"}
}
