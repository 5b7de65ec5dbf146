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

func isFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal
}

// labelled gives each worker a name of its own for logs and health, though a pool of them may share one.
func labelled(kind string, workers []named) (out []named) {
	count := map[string]int{}
	for _, worker := range workers {
		count[worker.name]++
		label := kind + " " + worker.name
		if count[worker.name] > 1 {
			label += " #" + strconv.Itoa(count[worker.name])
		}
		out = append(out, named{label, worker.fn})
	}
	return out
}

// consume restarts consumer until the stop begins, and lets its last run go on until ctx ends.
func (r *run) consume(ctx context.Context, consumer named) error {
	outlasting := named{consumer.name, func(context.Context) error { return consumer.fn(ctx) }}
	err := r.supervise(r.active, outlasting, false)
	if err == nil || isFatal(err) {
		return err
	}
	// Nothing is lost: a queue gives a message that was not acknowledged to another instance.
	r.Log.Error("worker failed during the stop", "worker", consumer.name, "error", err)
	return nil
}

// supervise restarts worker until it is done or ctx ends. It returns a Fatal error, or the error with which the worker
// answered its cancellation. With flush, a worker that is between restarts then runs once more, to empty its queue.
func (r *run) supervise(ctx context.Context, worker named, flush bool) error {
	defer r.health.Report(worker.name, nil)
	stopping := r.Stopping()
	for failures := 1; ; failures++ {
		steady, err := r.attempt(ctx, worker)
		cancelled := ctx.Err() != nil
		switch {
		case cancelled && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
			return nil
		case cancelled, err == nil, isFatal(err):
			return err
		case steady:
			failures = 1
		}

		wait := restarts.Jittered(failures)
		r.Log.Error("worker failed", "worker", worker.name, "error", err, "restart", wait.Round(time.Millisecond).String())
		r.health.Report(worker.name, err)
		select {
		case <-time.After(wait):
		case <-stopping: // what it holds has little time left, so the backoff begins anew, once
			stopping = nil
			failures = 0
		case <-ctx.Done():
		}
		if ctx.Err() != nil && !flush {
			return nil
		}
	}
}

// attempt runs worker once. If it lasts for steadyAfter, it is healthy from then on, and steady is true.
func (r *run) attempt(ctx context.Context, worker named) (steady bool, err error) {
	result := guard.Go(func() error { return worker.fn(ctx) })
	select {
	case err := <-result:
		return false, err
	case <-time.After(steadyAfter):
		r.health.Report(worker.name, nil)
		return true, <-result
	}
}
