package health

import (
	"fmt"
	"net/http"

	"github.com/xihan-app/xihan-app/runtime/lifecycle"
)

// Handler answers /health/startup, /health/ready and /health/live, and /health/config, which fails while the part
// named config has a problem. Other requests get 503 until Open, and then go to next.
func (m *Monitor) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/health/startup":
			state := m.State()
			answer(w, state, state != lifecycle.Starting)
		case "/health/ready":
			// Degraded stays ready: a shared dependency that fails would take every replica out at once.
			state := m.State()
			answer(w, state, state == lifecycle.Ready || state == lifecycle.Degraded)
		case "/health/live":
			answer(w, m.State(), true)
		case "/health/config":
			answer(w, m.State(), !m.isFailing("config"))
		default:
			if m.started.Load() {
				next.ServeHTTP(w, r)
			} else {
				answer(w, m.State(), false)
			}
		}
	})
}

func answer(w http.ResponseWriter, state lifecycle.State, pass bool) {
	status, code := "pass", http.StatusOK
	if !pass {
		status, code = "fail", http.StatusServiceUnavailable
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, `{"status":%q,"state":%q}`, status, state)
}
