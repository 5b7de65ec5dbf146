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

var errTimeout = fmt.Errorf("the job's timeout has passed: %w", context.DeadlineExceeded)

// start runs a claimed attempt. Its outcome is settled when it returns or when its context ends, whichever is first:
// a function that returns nil on seeing its context end has not done its work, and one that hangs still has to be recorded.
func (l *loop) start(runs context.Context, t *task, claimed progress, zone *time.Location) {
	var callers []chan error
	l.update(t, func() {
		if t.busy, t.outcome = true, nil; claimed.Manual && claimed.Attempt == 1 {
			callers, t.callers = t.callers, nil
		}
	})
	l.workers.Go(func() {
		result := Result{Job: t.Name, Slot: claimed.Run.In(zone), Attempt: claimed.Attempt}
		why, returned := l.attempt(runs, t.Job, &result)
		ended := &outcome{result.Slot, result.Attempt, why, stamp(l.options.Now())}
		l.workers.Go(func() {
			l.announce(result)
			for _, caller := range callers {
				caller <- result.Err
			}
		})
		if returned != nil {
			l.update(t, func() { t.outcome = ended })
			select {
			case <-returned:
			case <-time.After(unwindTime):
				l.update(t, func() { t.stuck = true })
				<-returned
			}
		}
		l.update(t, func() { t.outcome, t.busy, t.stuck, t.awaited = ended, false, false, false })
	})
}

// attempt calls the job and fills in result. If the job is still at work, returned tells when it no longer is.
func (l *loop) attempt(runs context.Context, job Job, result *Result) (why reason, returned <-chan error) {
	ctx := context.WithValue(runs, attemptKey{}, result.Attempt)
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, job.Timeout, errTimeout)
		defer cancel()
	}
	if !l.term.Held() || ctx.Err() != nil { // the process may have been frozen since the claim
		result.Err = fmt.Errorf("%w before it began", ErrInterrupted)
		return byStop, nil
	}
	l.options.Log.Info("job started", "job", job.Name, "slot", result.Slot, "attempt", result.Attempt)
	began, slot := time.Now(), result.Slot
	returned = guard.Go(func() error {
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
		returned = nil
	case <-ctx.Done():
		result.Err = errCut
	}
	result.Duration = time.Since(began)
	switch {
	case result.Err == nil:
	case !errors.Is(result.Err, errCut):
		why = byError
	case errors.Is(context.Cause(ctx), errTimeout):
		why, result.Err = byTimeout, errTimeout
	default:
		why, result.Err = byStop, fmt.Errorf("%w: %w", ErrInterrupted, context.Cause(ctx))
	}
	return why, returned
}

var errCut = errors.New("the run's context has ended")

func (s *Scheduler) announce(r Result) {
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
	if s.options.OnRun != nil {
		s.options.OnRun(r)
	}
}
