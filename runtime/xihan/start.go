package xihan

import (
	"context"
	"net"

	"github.com/xihan-app/xihan-app/runtime/internal/handshake"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
)

// start sets the app going, and does not wait for it. The ports come first, so that probes get answers while the
// features start. All else may use a feature, and so comes after them.
func (r *run) start(ports listeners) {
	r.ports.Go("HTTP server", func(context.Context) error { return r.server.Serve(ports.http) })
	if ports.admin != nil {
		r.ports.Go("admin server", func(context.Context) error { return r.adminServer.Serve(ports.admin) })
	}
	releaseChanges := r.Config.Hold() // reloads apply from now on, but OnChange waits for the features
	r.reloads.Go("config reload", func(ctx context.Context) error {
		r.Config.Watch(ctx)
		return nil
	})
	// A stop waits for this task, and so cannot pass a group that is yet to get its members.
	r.tasks.Go("start", func(allowed context.Context) error {
		r.startFeatures(allowed)
		if !r.health.Open() { // a stop has begun
			return nil
		}
		releaseChanges()
		if r.grpc != nil {
			r.ports.Go("gRPC server", func(context.Context) error { return r.serveGRPC(ports.grpc) })
		}
		r.startWork()
		r.stand()
		close(r.ready)
		return nil
	})
}

// startFeatures waits for a feature that a stop has interrupted until allowed ends.
func (r *run) startFeatures(allowed context.Context) {
	started, err := lifecycle.Start(r.active, allowed, r.Log, r.features)
	r.mu.Lock()
	r.started = started
	r.mu.Unlock()
	r.fail(err)
}

func (r *run) serveGRPC(listener net.Listener) error {
	err := r.grpc.Serve(handshake.Bound(listener, r.Draining()))
	if r.active.Err() != nil { // Serve fails if the stop came first
		return nil
	}
	return err
}

// startWork starts what runs on every instance.
func (r *run) startWork() {
	for _, check := range labelled("check", r.checks) {
		r.tasks.Go(check.name, func(context.Context) error {
			r.health.Watch(r.active, check.name, check.fn)
			return nil
		})
	}
	for _, consumer := range labelled("consumer", r.consumers) {
		r.tasks.Go(consumer.name, func(ctx context.Context) error { return r.consume(ctx, consumer) })
	}
	for _, worker := range labelled("worker", r.workers) {
		r.everyWorker.Go(worker.name, func(ctx context.Context) error { return r.supervise(ctx, worker, true) })
	}
	r.tasks.Go("jobs", func(runs context.Context) error {
		r.scheduler.Run(r.active, runs)
		return nil
	})
}
