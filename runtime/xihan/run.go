package xihan

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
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
	stop        func()          // asks it to
	stuck       chan error      // leader's work has outlived its term, and the process must exit

	// The groups, in the order in which shutdown ends them.
	leaderJobs    *group
	candidacy     *group // the election, whose end cancels leaderWorkers
	leaderWorkers *group
	tasks         *group // the start, the checks, the consumers, and the jobs for every instance
	everyWorker   *group
	reloads       *group
	ports         *group // they end when their servers are shut down

	mu       sync.Mutex
	started  []lifecycle.Feature
	failures []error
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
	return a.serve(ctx)
}

func (a *App) serve(ctx context.Context) error {
	scheduler, err := a.validate()
	if err != nil {
		return err
	}
	if err := a.mayLead(); err != nil {
		return err
	}
	listeners, err := a.listen()
	defer listeners.close()
	if err != nil {
		return err
	}

	r := a.newRun(ctx, scheduler)
	detach := context.AfterFunc(ctx, r.stop)
	defer detach()
	if ctx.Err() != nil {
		r.stop() // now, since AfterFunc's goroutine could lose the race with the first feature
	}
	r.start(listeners)

	<-r.active.Done()
	select {
	case err := <-r.stuck:
		return err
	case err := <-guard.Go(r.shutdown):
		return err
	}
}

func (a *App) newRun(ctx context.Context, scheduler *jobs.Scheduler) *run {
	active, deactivate := context.WithCancel(context.WithoutCancel(ctx))
	r := &run{
		App:         a,
		scheduler:   scheduler,
		adminServer: server.New(a.adminHandler(), a.Log),
		active:      active,
		stuck:       make(chan error, 1),
	}
	r.stop = sync.OnceFunc(func() {
		a.server.Drain()
		a.health.Drain()
		deactivate()
		close(a.stopping) // last, so that whoever it wakes finds the stop under way
	})
	for _, g := range []**group{&r.leaderJobs, &r.candidacy, &r.leaderWorkers, &r.tasks, &r.everyWorker, &r.reloads, &r.ports} {
		*g = newGroup(ctx, r.fail)
	}
	return r
}

// validate finds the mistakes of setup that show in any environment. It has no side effect.
func (a *App) validate() (*jobs.Scheduler, error) {
	scheduler, err := a.newScheduler()
	return scheduler, errors.Join(err, distinct("check", a.checks), distinct("command", a.commands))
}

func distinct(kind string, parts []named) error {
	seen := map[string]bool{}
	for _, part := range parts {
		if seen[part.name] {
			return fmt.Errorf("%s %q: another %s has that name", kind, part.name, kind)
		}
		seen[part.name] = true
	}
	return nil
}

// fail stops the app and makes err part of Run's result. It ignores nil.
func (r *run) fail(err error) {
	if err == nil {
		return
	}
	r.Log.Error("stopping with an error", "error", err)
	r.mu.Lock()
	r.failures = append(r.failures, err)
	r.mu.Unlock()
	r.stop()
}
