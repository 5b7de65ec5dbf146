package xihan

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/backoff"
	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// restarts spaces out the restarts of a worker: from about 0.4 s up to about 7.5 s.
var restarts = backoff.Policy{First: 300 * time.Millisecond, Limit: 6 * time.Second}

// steadyAfter is how long a restarted worker must run to be healthy again.
const steadyAfter = 10 * time.Second

// Fatal marks a worker's error as one that a restart cannot cure: the app stops in order, and Run returns it.
// Fatal(nil) is nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

type fatalError struct{ error }

func (f fatalError) Unwrap() error { return f.error }

// labelled gives each worker a name of its own for logs and health, though a pool of them may share one.
func labelled(kind string, workers []named) (out []named) {
	count := map[string]int{}
	for _, worker := range workers {
		label := kind + " " + worker.name
		if count[worker.name]++; count[worker.name] > 1 {
			label += " #" + strconv.Itoa(count[worker.name])
		}
		out = append(out, named{label, worker.fn})
	}
	return out
}

// supervise restarts worker until it is done or ctx ends. It returns a Fatal error, or the error with which the worker
// answered its cancellation. With flush, a worker that is between restarts then runs once more, to empty its queue.
func (r *run) supervise(ctx context.Context, worker named, flush bool) error {
	defer r.health.Report(worker.name, nil)
	stopping := r.Stopping()
	for failures := 1; ; failures++ {
		var err error
		result := guard.Go(func() error { return worker.fn(ctx) })
		select {
		case err = <-result:
		case <-time.After(steadyAfter):
			r.health.Report(worker.name, nil)
			failures = 1
			err = <-result
		}
		if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
			return nil
		}
		if _, fatal := errors.AsType[fatalError](err); fatal || err == nil || ctx.Err() != nil {
			return err
		}
		wait := restarts.Jittered(failures)
		r.Log.Error("worker failed", "worker", worker.name, "error", err, "restart", wait.Round(time.Millisecond).String())
		r.health.Report(worker.name, errors.New("it failed and is being restarted"))
		select {
		case <-time.After(wait):
		case <-stopping: // what it holds has little time left
			stopping = nil
			failures = 0
		case <-ctx.Done():
		}
		if ctx.Err() != nil && !flush {
			return nil
		}
	}
}
