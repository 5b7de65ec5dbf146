package xihan

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/runtime/binding"
	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/health"
	"github.com/xihan-app/xihan-app/runtime/internal/podconfig"
	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/server"
)

// App is a service. Register its parts from one goroutine, and then call Run once.
type App struct {
	// Config holds the settings. Read a section of it with config.Bind.
	Config *config.Store
	// Bindings are the Secrets that the chart mounts for the app's dependencies.
	Bindings binding.Set
	// Log writes at the level that Logging:LogLevel:Default sets, and follows a reload.
	Log *slog.Logger

	options    Options
	settings   settings
	checker    *checker         // nil but in check mode
	podFiles   *podconfig.Layer // nil in check mode
	health     *health.Monitor
	server     *server.Server
	election   leader.Election
	cannotLead error // why the app must not stand for election, if it must not
	ready      chan struct{}
	stopping   chan struct{}
	running    atomic.Bool

	// What setup registers.
	handler   http.Handler
	admin     http.Handler
	grpc      server.GRPC
	features  []lifecycle.Feature
	checks    []named
	consumers []named
	workers   []named
	leaders   []named
	commands  []named
	scheduling
}

// A named is a function of the user's, and what logs and errors call it.
type named struct {
	name string
	fn   func(context.Context) error
}

// New loads the configuration. It opens no port and leaves nothing running.
// In the chart's config check, which compares two sets of files, it exits the process with the verdict.
func New(options Options) (*App, error) {
	a := &App{
		options:  options.withDefaults(),
		ready:    make(chan struct{}),
		stopping: make(chan struct{}),
		handler:  http.NotFoundHandler(),
	}
	if err := a.configure(); err != nil {
		return nil, err
	}
	// The server must exist before setup, which may adjust it, and setup sets the handler.
	registered := func(w http.ResponseWriter, r *http.Request) { a.handler.ServeHTTP(w, r) }
	a.server = server.New(a.health.Handler(http.HandlerFunc(registered)), a.Log)
	a.election, a.cannotLead = a.chooseElection()
	return a, nil
}

// Add registers a feature. Features start in the order added, and stop in reverse.
func (a *App) Add(feature lifecycle.Feature) { register(a, &a.features, feature) }

// Check registers a health check. While it fails the app is Degraded, and stays in its Service.
func (a *App) Check(name string, check func(context.Context) error) {
	register(a, &a.checks, named{name, check})
}

// Consume registers a worker for every instance that takes its work from outside, such as from a queue.
// It must stop fetching when Stopping closes, finish what it holds, and return. A stop waits for it as for a call in
// flight: its context ends only at 80% of the stop timeout, and that is an unclean stop.
//
// Until the stop it is restarted like a worker of Go's.
func (a *App) Consume(name string, consumer func(context.Context) error) {
	register(a, &a.consumers, named{name, consumer})
}

// Go registers a worker for every instance. It starts after the features. Its context ends once a stop has seen
// the last call, job run and consumer finish, and the features stay up while it then flushes what it holds.
//
// An error or a panic makes the app Degraded, and the worker is restarted with backoff; see Fatal.
// A worker that returns nil is done.
func (a *App) Go(name string, worker func(context.Context) error) {
	register(a, &a.workers, named{name, worker})
}

// Lead registers a worker like Go's that runs in each term as the leader, and is cancelled when that ends.
func (a *App) Lead(name string, worker func(context.Context) error) {
	register(a, &a.leaders, named{name, worker})
}

// Command registers a task, such as a migration, that runs in place of the app when name is its first argument.
// It has the configuration and the bindings. No port opens, and no feature, worker, job or election starts.
func (a *App) Command(name string, command func(context.Context) error) {
	register(a, &a.commands, named{name, command})
}

// Handle sets the handler for every path but /health/startup, /health/ready, /health/live and /health/config.
func (a *App) Handle(handler http.Handler) {
	a.mustNotRun()
	a.handler = handler
}

// HandleAdmin serves handler on the admin port, which is for metrics and profiles and is not published.
// It answers from before the features start until after they have stopped.
func (a *App) HandleAdmin(handler http.Handler) {
	a.mustNotRun()
	a.admin = handler
}

// AdjustHTTP lets adjust change the server of the HTTP port, such as its timeouts and MaxHeaderBytes.
func (a *App) AdjustHTTP(adjust func(*http.Server)) {
	a.mustNotRun()
	adjust(&a.server.HTTP)
}

// ServeGRPC serves a *grpc.Server on the gRPC port.
func (a *App) ServeGRPC(grpc server.GRPC) {
	a.mustNotRun()
	a.grpc = grpc
}

func register[T any](a *App, list *[]T, item T) {
	a.mustNotRun()
	*list = append(*list, item)
}

// mustNotRun panics, because a part that came too late would otherwise never run, in silence.
func (a *App) mustNotRun() {
	if a.running.Load() {
		panic("xihan: register every part before Run")
	}
}

// Ready returns a channel that closes once the app has started. If the start fails, Run returns instead.
func (a *App) Ready() <-chan struct{} { return a.ready }

// Stopping returns a channel that closes when the app is asked to stop: the moment for a consumer to stop fetching.
func (a *App) Stopping() <-chan struct{} { return a.stopping }

// Draining returns a channel that closes once requests have stopped coming: the moment for a stream to say goodbye
// and return, since its client will now reach another replica.
func (a *App) Draining() <-chan struct{} { return a.server.Draining() }

// State returns the state that the probes report.
func (a *App) State() lifecycle.State { return a.health.State() }

// Degraded returns the parts that make the app Degraded, in the order of their names.
func (a *App) Degraded() []health.Problem { return a.health.Problems() }

// Leadership returns this instance's view of the election.
func (a *App) Leadership() leader.Status { return a.election.Status() }

// StopTimeout returns the time that a whole stop may take.
func (a *App) StopTimeout() time.Duration { return a.settings.Kernel.StopTimeoutSeconds.duration() }
