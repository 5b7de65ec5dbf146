package xihan

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/guard"
	"github.com/xihan-app/xihan-app/runtime/jobs"
)

const jobsKey = "XiHan:Jobs"

var errNotRunning = errors.New("the app is not running")

// scheduling is what an App knows of its jobs.
type scheduling struct {
	jobs      []jobs.Job
	onJobRun  []func(jobs.Result)
	scheduled atomic.Pointer[jobs.Scheduler] // from Run on
}

// Schedule registers a job. The section XiHan:Jobs:<name> can suspend or reschedule it.
func (a *App) Schedule(job jobs.Job) { register(a, &a.jobs, job) }

// OnJobRun has fn called after each attempt at a job, and for each slot that is given up. Calls may be concurrent.
// While one hangs the app is Degraded, and fn gets no others.
func (a *App) OnJobRun(fn func(jobs.Result)) {
	part := fmt.Sprint("OnJobRun ", len(a.onJobRun)+1)
	var hanging atomic.Int32
	register(a, &a.onJobRun, func(result jobs.Result) {
		if hanging.Load() > 0 {
			return
		}
		returned := guard.Go(func() error {
			return guard.Watch(func(err error) { a.health.Report(part, err) }, func() { fn(result) })
		})
		select {
		case <-returned:
		case <-time.After(guard.Patience): // a stop and the other callbacks wait for this call, so stop waiting
			hanging.Add(1)
			go func() {
				<-returned
				hanging.Add(-1)
			}()
		}
	})
}

// RunJob runs a job now, as the annotation xihan.run does, and returns that attempt's error. Call it once the app
// is ready. It is meant for tests: for a leader-only job it waits until this instance leads or a stop begins.
func (a *App) RunJob(ctx context.Context, name string) error {
	scheduler := a.scheduled.Load()
	if scheduler == nil {
		return errNotRunning
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-a.Stopping():
			cancel(errNotRunning)
		case <-ctx.Done():
		}
	}()
	return scheduler.RunNow(ctx, name)
}

// Jobs returns the state of each job, or nothing before Run.
func (a *App) Jobs() []jobs.Status {
	if scheduler := a.scheduled.Load(); scheduler != nil {
		return scheduler.Status()
	}
	return nil
}

// newScheduler follows XiHan:Jobs. In a Pod, a name there that no job has only makes the app Degraded: it may be the
// next version's job, and the old Pods must still restart and take the rest of their config.
// The config check runs the new version, so it refuses such a name.
func (a *App) newScheduler() (*jobs.Scheduler, error) {
	scheduler, badJobs := jobs.New(jobs.Options{
		Log: a.Log, Election: a.election, Report: a.health.Report,
		OnRun: func(result jobs.Result) {
			for _, fn := range a.onJobRun {
				fn(result)
			}
		},
	}, a.jobs...)
	section, badSettings := config.Bind(a.Config, jobsKey, jobs.Settings{}, func(settings jobs.Settings) error {
		bad, unknown := settings.Check(a.jobs)
		serving := a.checker == nil && a.options.inPod()
		jobsMayBeMissing := a.checker != nil && a.checker.setupFailed
		if serving || jobsMayBeMissing {
			return bad
		}
		return errors.Join(bad, unknown)
	})
	if err := errors.Join(badJobs, badSettings); err != nil {
		return nil, err
	}
	apply := func(error) {
		settings := section.Current()
		_, unknown := settings.Check(a.jobs)
		a.health.Report("job settings", inJobsSection(unknown))
		scheduler.Configure(settings)
	}
	apply(nil)
	a.Config.OnReload(apply)
	a.scheduled.Store(scheduler)
	return scheduler, nil
}

func inJobsSection(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", jobsKey, err)
}
