// Package health answers the kubelet's three probes from an app's state, and runs checks in the background.
package health

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/runtime/lifecycle"
)

// reminderInterval is how often a lasting problem is logged again, so that the end of the log always has the cause.
const reminderInterval = time.Minute

// Monitor holds an app's state. It begins as Starting.
type Monitor struct {
	log     *slog.Logger
	started atomic.Bool // read by every request

	mu     sync.Mutex
	state  lifecycle.State
	faults map[string]*fault // by part
}

type fault struct {
	since    time.Time
	cause    string
	reminder *time.Timer
}

// A Problem is a part that makes the app Degraded. Its cause may quote a secret, so only the log has that.
type Problem struct {
	Part  string    `json:"part"`
	Since time.Time `json:"since"`
}

// New returns a Monitor that logs each change.
func New(log *slog.Logger) *Monitor {
	return &Monitor{log: log, state: lifecycle.Starting, faults: map[string]*fault{}}
}

// State returns the current state.
func (m *Monitor) State() lifecycle.State {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

// Open lets requests in, and reports false if Drain came first.
func (m *Monitor) Open() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state == lifecycle.Starting {
		m.started.Store(true)
	}
	m.settle()
	return m.started.Load()
}

// Opened reports whether requests were ever let in.
func (m *Monitor) Opened() bool { return m.started.Load() }

// Drain fails readiness for good.
func (m *Monitor) Drain() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.enter(lifecycle.Draining)
}

// Report sets the named part's problem, or clears it with nil. The app is Degraded while any is set.
// A change is logged at once and a lasting problem every minute, so callers may report on every attempt.
func (m *Monitor) Report(part string, problem error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.faults[part]
	switch {
	case problem == nil && known != nil:
		known.reminder.Stop()
		delete(m.faults, part)
		m.log.Info("healthy again", "part", part)
	case problem != nil && known == nil:
		m.faults[part] = &fault{
			since:    time.Now(),
			cause:    problem.Error(),
			reminder: time.AfterFunc(reminderInterval, func() { m.remind(part) }),
		}
		m.log.Warn("unhealthy", "part", part, "error", problem)
	case problem != nil && known.cause != problem.Error():
		known.cause = problem.Error()
		m.log.Warn("unhealthy", "part", part, "error", problem)
	}
	m.settle()
}

func (m *Monitor) remind(part string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.faults[part]
	if known != nil && m.state != lifecycle.Draining {
		m.log.Warn("still unhealthy", "part", part, "since", known.since, "error", known.cause)
		known.reminder.Reset(reminderInterval)
	}
}

// Problems returns the parts that have a problem, in the order of their names.
func (m *Monitor) Problems() []Problem {
	m.mu.Lock()
	defer m.mu.Unlock()
	problems := []Problem{}
	for _, part := range slices.Sorted(maps.Keys(m.faults)) {
		problems = append(problems, Problem{Part: part, Since: m.faults[part].since})
	}
	return problems
}

func (m *Monitor) isFailing(part string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.faults[part] != nil
}

// settle chooses between Ready and Degraded, once the app has started and until it drains.
func (m *Monitor) settle() {
	switch {
	case !m.started.Load() || m.state == lifecycle.Draining:
	case len(m.faults) > 0:
		m.enter(lifecycle.Degraded)
	default:
		m.enter(lifecycle.Ready)
	}
}

func (m *Monitor) enter(state lifecycle.State) {
	if state != m.state {
		m.state = state
		m.log.Info("state changed", "state", string(state))
	}
}
