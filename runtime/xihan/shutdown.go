package xihan

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/server"
)

// quietTime is how long no request must have come for a drain to end, unless the drain delay is shorter.
const quietTime = 2 * time.Second

// A timeline says when each phase of a stop must end. A phase whose work is done ends at once.
type timeline struct{ began, drained, cut, unwound, flushed, reloaded, end time.Time }

func newTimeline(timeout time.Duration) timeline {
	began := time.Now()
	percent := func(n time.Duration) time.Time { return began.Add(timeout / 100 * n) }
	return timeline{
		began:    began,
		drained:  percent(50),
		cut:      percent(80), // calls and job runs are cancelled
		unwound:  percent(82), // and have returned
		flushed:  percent(90),
		reloaded: percent(91),
		end:      percent(100),
	}
}

// shutdown stops the app within the stop timeout. Each phase comes after all those that can give it work.
func (r *run) shutdown() error {
	at := newTimeline(r.StopTimeout())
	handedOver := guard.Go(func() error { return r.handOver(at) }) // these two begin at once, beside the drain
	tasksDone := guard.Go(func() error { return errors.Join(r.tasks.Finish(at.cut), r.tasks.Stop(at.unwound)) })
	phase := func(name string, errs ...error) {
		r.fail(errors.Join(errs...))
		r.Log.Info("stop phase ended", "phase", name, "elapsed", time.Since(at.began).String())
	}

	r.drain(at)
	phase("drain")
	phase("calls", r.finishCalls(at))
	phase("jobs", <-handedOver, <-tasksDone)
	phase("workers", r.everyWorker.Stop(at.flushed), r.leaderWorkers.Stop(at.flushed))
	phase("reloads", r.reloads.Stop(at.reloaded))
	phase("features", r.stopFeatures(at))
	r.awaitRelease(at)
	r.closeAdmin()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.Log.Info("stopped", "clean", len(r.failures) == 0, "duration", time.Since(at.began).String())
	return errors.Join(r.failures...)
}

// drain goes on serving for the drain delay, and then until requests have stopped coming.
func (r *run) drain(at timeline) {
	delay := r.settings.drainDelay(r.options.inPod())
	if delay > 0 && r.health.Opened() {
		time.Sleep(delay)
		ctx, cancel := context.WithDeadline(context.Background(), at.drained)
		defer cancel()
		r.server.AwaitQuiet(ctx, min(delay, quietTime))
	}
}

// finishCalls closes the HTTP and gRPC ports, and waits for the calls in flight.
func (r *run) finishCalls(at timeline) error {
	finishing, cancel := context.WithDeadline(context.Background(), at.cut)
	defer cancel()
	unwinding, cancel := context.WithDeadline(context.Background(), at.unwound)
	defer cancel()
	grpcDone := guard.Go(func() error {
		if r.grpc != nil {
			if err := server.ShutdownGRPC(finishing, unwinding, r.grpc); err != nil {
				return fmt.Errorf("gRPC: %w", err)
			}
		}
		return nil
	})
	err := r.server.Shutdown(finishing)
	if err != nil {
		err = fmt.Errorf("HTTP: %w", err)
	}
	r.server.Wait(unwinding)
	return errors.Join(err, <-grpcDone)
}

func (r *run) stopFeatures(at timeline) error {
	r.mu.Lock()
	started := r.started
	r.mu.Unlock()
	return lifecycle.Stop(at.end, min(r.StopTimeout()/100*15, time.Until(at.end)), r.Log, started)
}

// closeAdmin does not wait for a scrape or a profile, which is no work of the app's.
func (r *run) closeAdmin() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.adminServer.Shutdown(now)
}
