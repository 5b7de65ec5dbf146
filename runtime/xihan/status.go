package xihan

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/health"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
)

// status is how a Pod explains itself. Whoever can reach the Pod can read it, so it has no value of a setting
// and no error's text.
type status struct {
	State    lifecycle.State  `json:"state"`
	Degraded []health.Problem `json:"degraded"`
	Config   configStatus     `json:"config"`
	Leader   leaderStatus     `json:"leader"`
	Jobs     []jobStatus      `json:"jobs"`
}

type configStatus struct {
	Rejected bool `json:"rejected"`
	HeldBack bool `json:"heldBack"`
	config.Explanation
}

type leaderStatus struct {
	Election string `json:"election"`
	Holder   string `json:"holder"`
	Leading  bool   `json:"leading"`
}

type jobStatus struct {
	Name        string    `json:"name"`
	Running     bool      `json:"running"`
	Suspended   bool      `json:"suspended"`
	State       string    `json:"state,omitzero"` // of the latest run, as are Slot and Pod
	Slot        time.Time `json:"slot,omitzero"`
	Pod         string    `json:"pod,omitzero"`
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	LastFailure time.Time `json:"lastFailure,omitzero"`
}

// adminHandler serves the status, and leaves every other path to the handler of HandleAdmin.
func (a *App) adminHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/xihan/status":
			a.serveStatus(w)
		case a.admin != nil:
			a.admin.ServeHTTP(w, r)
		default:
			http.NotFound(w, r)
		}
	})
}

func (a *App) serveStatus(w http.ResponseWriter) {
	leadership := a.Leadership()
	now := status{
		State:    a.State(),
		Degraded: a.Degraded(),
		Config:   configStatus{Rejected: a.Config.Rejected(), HeldBack: a.podFiles.HoldsBack(), Explanation: a.Config.Explain()},
		Leader:   leaderStatus{Election: leadership.Election, Holder: leadership.Holder, Leading: leadership.Leading},
		Jobs:     []jobStatus{},
	}
	for _, job := range a.Jobs() {
		now.Jobs = append(now.Jobs, jobStatus{
			Name:        job.Job,
			Running:     job.Running,
			Suspended:   job.Suspended,
			State:       job.State,
			Slot:        job.Slot,
			Pod:         job.Pod,
			LastSuccess: job.LastSuccess,
			LastFailure: job.LastFailure,
		})
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(now) // only a client that has gone makes it fail
}
