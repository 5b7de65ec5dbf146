package xihan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
	"github.com/xihan-app/xihan-app/runtime/internal/handshake"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/server"
)

// A run is the state of App.Run.
type run struct {
	*App
	scheduler   *jobs.Scheduler
	adminServer *server.Server
	active      context.Context // ends when the app is asked to stop
	stop        func()

	// The groups, in the order in which shutdown ends them.
	leaderJobs    *group
	candidacy     *group // the election, whose end cancels leaderWorkers
	leaderWorkers *group
	tasks         *group // the start, the checks, and the jobs for every instance
	everyWorker   *group
	reloads       *group
	ports         *group

	mu       sync.Mutex
	started  []lifecycle.Feature
	failures []error
	stuck    chan error
}

// Run opens the ports, starts the app, serves until ctx ends or a part fails for good, and stops within StopTimeout.
// It returns nil after a clean stop. After lease.ErrStuck it returns at once, and the process must exit.
//
// If the arguments name a Command, Run runs that instead.
func (a *App) Run(ctx context.Context) error {
	if a.running.Swap(true) {
		return errors.New("the app has already run")
	}
	if a.options.checksConfig() {
		return a.checkConfig()
	}
	command, err := a.chosenCommand()
	if err != nil {
		return err
	}
	if command != nil {
		return a.runCommand(ctx, *command)
	}
	scheduler, err := a.validate()
	if err != nil {
		return err
	}
	if err := a.mayLead(scheduler); err != nil {
		return err
	}
	listeners, err := a.listen()
	defer listeners.close()
	if err != nil {
		return err
	}

	r := a.newRun(ctx, scheduler)
	defer context.AfterFunc(ctx, r.stop)()
	if ctx.Err() != nil {
		r.stop()
	}
	r.ports.Go("HTTP server", func(context.Context) error { return a.server.Serve(listeners.http) })
	if listeners.admin != nil {
		r.ports.Go("admin server", func(context.Context) error { return r.adminServer.Serve(listeners.admin) })
	}
	release := a.Config.Hold()
	r.reloads.Go("config reload", func(ctx context.Context) error { a.Config.Watch(ctx); return nil })
	r.tasks.Go("start", func(allowed context.Context) error { r.start(allowed, release, listeners.grpc); return nil })

	<-r.active.Done()
	select {
	case err := <-r.stuck:
		return err
	case err := <-guard.Go(r.shutdown):
		return err
	}
}

func (a *App) newRun(ctx context.Context, scheduler *jobs.Scheduler) *run {
	r := &run{App: a, scheduler: scheduler, adminServer: server.New(a.adminHandler(), a.Log), stuck: make(chan error, 1)}
	for _, g := range []**group{&r.leaderJobs, &r.candidacy, &r.leaderWorkers, &r.tasks, &r.everyWorker, &r.reloads, &r.ports} {
		*g = newGroup(ctx, r.fail)
	}
	active, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r.active, r.stop = active, sync.OnceFunc(func() {
		a.server.Drain()
		a.health.Drain()
		cancel()
		close(a.stopping) // last, so that whoever it wakes finds the stop under way
	})
	return r
}

// validate finds the mistakes of setup that show in any environment. It has no side effect.
func (a *App) validate() (*jobs.Scheduler, error) {
	scheduler, err := a.newScheduler()
	return scheduler, errors.Join(err, distinct("check", a.checks), distinct("command", a.commands))
}

func distinct(kind string, parts []named) error {
	for i, part := range parts {
		if slices.ContainsFunc(parts[:i], func(earlier named) bool { return earlier.name == part.name }) {
			return fmt.Errorf("%s %q: another %s has that name", kind, part.name, kind)
		}
	}
	return nil
}

// start starts the features and then everything else. allowed ends when a stop will wait no longer.
func (r *run) start(allowed context.Context, releaseChanges func(), grpcListener net.Listener) {
	started, err := lifecycle.Start(r.active, allowed, r.Log, r.features)
	r.mu.Lock()
	r.started = started
	r.mu.Unlock()
	r.fail(err)
	if !r.health.Open() { // a stop has begun
		return
	}
	releaseChanges()
	if r.grpc != nil {
		r.ports.Go("gRPC server", func(context.Context) error {
			if err := r.grpc.Serve(handshake.Bound(grpcListener, r.Draining())); r.active.Err() == nil {
				return err
			}
			return nil // a stop may have come before Serve
		})
	}
	for _, check := range labelled("check", r.checks) {
		r.tasks.Go(check.name, func(context.Context) error { r.health.Watch(r.active, check.name, check.fn); return nil })
	}
	for _, consumer := range labelled("consumer", r.consumers) {
		r.tasks.Go(consumer.name, func(ctx context.Context) error { return r.consume(ctx, consumer) })
	}
	for _, worker := range labelled("worker", r.workers) {
		r.everyWorker.Go(worker.name, func(ctx context.Context) error { return r.supervise(ctx, worker, true) })
	}
	r.tasks.Go("jobs", func(runs context.Context) error { r.scheduler.Run(r.active, runs); return nil })
	r.stand()
	close(r.ready)
}

// fail stops the app and makes err part of Run's result. It ignores nil.
func (r *run) fail(err error) {
	if err != nil {
		r.Log.Error("stopping with an error", "error", err)
		r.mu.Lock()
		r.failures = append(r.failures, err)
		r.mu.Unlock()
		r.stop()
	}
}
