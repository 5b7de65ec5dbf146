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

// A timeline says when each phase of a stop must end. A phase whose work is done ends at once, so these are only
// what the later phases are sure of, whatever hangs before them.
type timeline struct {
	began    time.Time
	drained  time.Time // the ports close, even if requests still come
	cut      time.Time // calls, job runs and consumers are cancelled
	unwound  time.Time // and have returned
	flushed  time.Time // the workers have returned
	reloaded time.Time // and so has an OnChange
	end      time.Time // the features have stopped
}

func newTimeline(timeout time.Duration) timeline {
	began := time.Now()
	percent := func(n time.Duration) time.Time { return began.Add(timeout / 100 * n) }
	return timeline{
		began:    began,
		drained:  percent(50),
		cut:      percent(80),
		unwound:  percent(82),
		flushed:  percent(90),
		reloaded: percent(91),
		end:      percent(100),
	}
}

// shutdown stops the app within the stop timeout. Each phase comes after all those that can give it work.
func (r *run) shutdown() error {
	at := newTimeline(r.StopTimeout())
	ended := func(phase string, errs ...error) {
		r.fail(errors.Join(errs...))
		r.Log.Info("stop phase ended", "phase", phase, "elapsed", time.Since(at.began).String())
	}

	// The sources finish side by side. So a leader with no run under way hands over without waiting for the drain.
	handedOver := guard.Go(func() error { return r.handOver(at) })
	tasksDone := guard.Go(func() error { return errors.Join(r.tasks.Finish(at.cut), r.tasks.Stop(at.unwound)) })
	r.drain(at)
	ended("drain")
	ended("calls", r.finishCalls(at))
	ended("jobs", <-handedOver, <-tasksDone)

	ended("workers", r.everyWorker.Stop(at.flushed), r.leaderWorkers.Stop(at.flushed))
	ended("reloads", r.reloads.Stop(at.reloaded))
	ended("features", r.stopFeatures(at))
	r.awaitRelease(at)
	r.closeAdmin()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.Log.Info("stopped", "clean", len(r.failures) == 0, "duration", time.Since(at.began).String())
	return errors.Join(r.failures...)
}

// drain goes on serving for the drain delay, and then until requests have stopped coming.
// Kubernetes sends the signal and removes the endpoint at the same time, so the signal is the first to arrive.
func (r *run) drain(at timeline) {
	delay := r.settings.drainDelay(r.options.inPod())
	if delay == 0 || !r.health.Opened() { // an app that was never ready is in no Service
		return
	}
	time.Sleep(delay)
	ctx, cancel := context.WithDeadline(context.Background(), at.drained)
	defer cancel()
	r.server.AwaitQuiet(ctx, min(delay, quietTime))
}

// finishCalls closes the HTTP and gRPC ports, and waits for the calls in flight.
func (r *run) finishCalls(at timeline) error {
	finishing, cancel := context.WithDeadline(context.Background(), at.cut)
	defer cancel()
	unwinding, cancel := context.WithDeadline(context.Background(), at.unwound)
	defer cancel()
	grpcDone := guard.Go(func() error {
		if r.grpc == nil {
			return nil
		}
		return inProtocol("gRPC", server.ShutdownGRPC(finishing, unwinding, r.grpc))
	})
	err := inProtocol("HTTP", r.server.Shutdown(finishing))
	r.server.Wait(unwinding)
	return errors.Join(err, <-grpcDone)
}

func inProtocol(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// stopFeatures shares out the last 15% of the timeout, so that a stuck feature leaves the others time.
func (r *run) stopFeatures(at timeline) error {
	r.mu.Lock()
	started := r.started
	r.mu.Unlock()
	reserve := min(r.StopTimeout()/100*15, time.Until(at.end))
	return lifecycle.Stop(at.end, reserve, r.Log, started)
}

// closeAdmin does not wait for a scrape or a profile, which is no work of the app's.
func (r *run) closeAdmin() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.adminServer.Shutdown(now)
}
