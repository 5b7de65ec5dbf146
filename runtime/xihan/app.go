package xihan

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/runtime/binding"
	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/health"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/server"
)

// App is a service. Register its parts from one goroutine, and then call Run once.
type App struct {
	Config   *config.Store
	Bindings binding.Set
	Log      *slog.Logger

	options    Options
	settings   settings
	health     *health.Monitor
	server     *server.Server
	election   leader.Election
	cannotLead error
	ready      chan struct{}
	running    atomic.Bool

	handler                  http.Handler
	grpc                     server.GRPC
	features                 []lifecycle.Feature
	checks, workers, leaders []named
	jobs                     []jobs.Job
	onJobRun                 []func(jobs.Result)
}

type named struct {
	name string
	fn   func(context.Context) error
}

// New loads the configuration. It opens no port and leaves nothing running.
func New(options Options) (*App, error) {
	a := &App{options: options.withDefaults(), ready: make(chan struct{}), handler: http.NotFoundHandler()}
	threshold := new(slog.LevelVar)
	a.Log = slog.New(leveled{a.options.Logger.Handler(), threshold})
	var err error
	if a.Config, err = loadConfig(a.options, a.Log); err != nil {
		return nil, err
	}
	if err := followLogLevel(a.Config, threshold); err != nil {
		return nil, err
	}
	section, err := config.Bind(a.Config, "XiHan", defaultSettings())
	if err != nil {
		return nil, err
	}
	a.settings = section.Current()
	a.Bindings = binding.Set{
		Root:      a.options.getenv("SERVICE_BINDING_ROOT"),
		Overrides: func() map[string]binding.Override { return section.Current().Bindings },
	}
	a.health = health.New(a.Log)
	a.Config.OnReload(func(err error) {
		if err != nil {
			err = errors.New("the last good configuration stays in use") // the store has logged why
		}
		a.health.Report("config", err)
	})
	a.server = server.New(a.health.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.handler.ServeHTTP(w, r)
	})), a.Log)
	a.election, a.cannotLead = a.chooseElection()
	return a, nil
}

// Add registers a feature. Features start in the order added, and stop in reverse.
func (a *App) Add(feature lifecycle.Feature) { register(a, &a.features, feature) }

// Check registers a health check. While it fails the app is Degraded, and stays in its Service.
func (a *App) Check(name string, check func(context.Context) error) {
	register(a, &a.checks, named{name, check})
}

// Go registers a worker for every instance. It starts after the features, and its context ends when the app
// is asked to stop. If it returns an error before that, the app stops with that error.
func (a *App) Go(name string, worker func(context.Context) error) {
	register(a, &a.workers, named{name, worker})
}

// Lead registers a worker like Go's that runs once for each term as the leader, and is cancelled when that ends.
func (a *App) Lead(name string, worker func(context.Context) error) {
	register(a, &a.leaders, named{name, worker})
}

// Schedule registers a job.
func (a *App) Schedule(job jobs.Job) { register(a, &a.jobs, job) }

// OnJobRun has fn called after each job run.
func (a *App) OnJobRun(fn func(jobs.Result)) { register(a, &a.onJobRun, fn) }

// OnReload is Config.OnReload.
func (a *App) OnReload(fn func(error)) { a.Config.OnReload(fn) }

// Handle sets the handler for every path but the three probes.
func (a *App) Handle(handler http.Handler) {
	a.mustNotRun()
	a.handler = handler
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

// Draining returns a channel that closes after the drain delay: the moment for a stream to say goodbye and
// return, since its client will now reach another replica.
func (a *App) Draining() <-chan struct{} { return a.server.Draining() }

// State returns the state that the probes report.
func (a *App) State() lifecycle.State { return a.health.State() }

// Leadership returns this instance's view of the election.
func (a *App) Leadership() leader.Status { return a.election.Status() }

// StopTimeout returns the time that a whole stop may take.
func (a *App) StopTimeout() time.Duration { return a.settings.Kernel.StopTimeoutSeconds.duration() }
