package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// unwindTime is how long a run may take to return after its context has ended, before it counts as stuck.
const unwindTime = 5 * time.Second

var (
	errTimeout = fmt.Errorf("the job's timeout has passed: %w", context.DeadlineExceeded)
	errCut     = errors.New("the run's context has ended")
)

// An attempt is one run that the record allows.
type attempt struct {
	slot, since time.Time // in the schedule's zone
	number      int
	requested   bool // it answers a request
}

type attemptKey struct{}

// Attempt returns 1 in a slot's first run, more in each that resumes or retries it, and 0 outside a run.
func Attempt(ctx context.Context) int {
	a, _ := ctx.Value(attemptKey{}).(attempt)
	return a.number
}

// Since returns the latest slot of the running job that has succeeded, or the zero time if none is known.
// It is never after the present slot. So runs that each handle the window (Since, slot] leave no gap, whatever
// failed or was missed between them.
func Since(ctx context.Context) time.Time {
	a, _ := ctx.Value(attemptKey{}).(attempt)
	return a.since
}

// attempt describes the attempt that the entry has just claimed.
func (e *entry) attempt(zone *time.Location) attempt {
	a := attempt{slot: e.Run.In(zone), number: e.Attempt}
	switch {
	case e.Since.After(e.Run):
		a.since = a.slot
	case !e.Since.IsZero():
		a.since = e.Since.In(zone)
	}
	return a
}

// start runs a claimed attempt. Its outcome is settled when it returns or when its context ends, whichever is first:
// a function that returns nil on seeing its context end has not done its work, and one that hangs still has to be recorded.
func (l *loop) start(runs context.Context, t *task, a attempt) {
	var callers []chan error
	l.update(t, func() {
		t.busy = true
		t.outcome = nil
		if a.requested {
			callers, t.callers = t.callers, nil
		}
	})
	l.workers.Go(func() {
		result := Result{Job: t.Name, Slot: a.slot, Attempt: a.number}
		why, stillRunning := l.call(context.WithValue(runs, attemptKey{}, a), t.Job, &result)
		ended := &outcome{slot: a.slot, attempt: a.number, reason: why, ended: stamp(l.options.Now())}
		l.announce(result, callers)
		if stillRunning != nil {
			l.update(t, func() { t.outcome = ended })
			l.awaitReturn(t, stillRunning)
		}
		l.update(t, func() {
			t.outcome = ended
			t.busy = false
			t.stuck = false
			t.awaited = false
		})
	})
}

// call calls the job and completes result. If the job is still at work, stillRunning tells when it no longer is.
func (l *loop) call(ctx context.Context, job Job, result *Result) (why reason, stillRunning <-chan error) {
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, job.Timeout, errTimeout)
		defer cancel()
	}
	if !l.term.Held() || ctx.Err() != nil { // the process may have been frozen since the claim
		result.Err = fmt.Errorf("%w before it began", ErrInterrupted)
		return byStop, nil
	}
	slot := result.Slot
	l.options.Log.Info("job started", "job", job.Name, "slot", slot, "attempt", result.Attempt)
	began := time.Now()
	returned := guard.Go(func() error {
		err := guard.Call(func() error { return job.Run(ctx, slot) })
		if ctx.Err() == nil {
			return err
		}
		if err != nil && !errors.Is(err, ctx.Err()) && !errors.Is(err, context.Cause(ctx)) {
			l.options.Log.Warn("job returned an error after its context ended", "job", job.Name, "slot", slot, "error", err)
		}
		return errCut
	})
	select {
	case result.Err = <-returned:
	case <-ctx.Done():
		result.Err = errCut
		stillRunning = returned
	}
	result.Duration = time.Since(began)

	switch {
	case result.Err == nil:
		return "", nil
	case !errors.Is(result.Err, errCut):
		return byError, nil
	case errors.Is(context.Cause(ctx), errTimeout):
		result.Err = errTimeout
		return byTimeout, stillRunning
	default:
		result.Err = fmt.Errorf("%w: %w", ErrInterrupted, context.Cause(ctx))
		return byStop, stillRunning
	}
}

// awaitReturn waits for a run whose context has ended. The job stays busy meanwhile, so it cannot overlap itself.
func (l *loop) awaitReturn(t *task, returned <-chan error) {
	select {
	case <-returned:
	case <-time.After(unwindTime):
		l.update(t, func() { t.stuck = true })
		<-returned
	}
}

// announce logs a result, and passes it to OnRun and then to the callers of RunNow. It does not wait for OnRun,
// which is not the leader's work and must not hold up the end of a term.
func (s *Scheduler) announce(r Result, callers []chan error) {
	log := s.options.Log.With("job", r.Job, "slot", r.Slot)
	switch {
	case r.Attempt == 0:
		log.Error("job given up", "reason", r.Err)
	case r.Err == nil:
		log.Info("job succeeded", "attempt", r.Attempt, "duration", r.Duration.String())
	case errors.Is(r.Err, ErrInterrupted):
		log.Warn("job interrupted", "attempt", r.Attempt, "duration", r.Duration.String(), "reason", r.Err)
	default:
		log.Error("job failed", "attempt", r.Attempt, "duration", r.Duration.String(), "error", r.Err)
	}
	s.reporting.Add(&r)
	go func() {
		defer s.reporting.Done(&r)
		if s.options.OnRun != nil {
			s.options.OnRun(r)
		}
		for _, caller := range callers {
			caller <- r.Err
		}
	}()
}
