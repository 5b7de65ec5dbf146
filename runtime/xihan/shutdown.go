package xihan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/inflight"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/server"
)

var errOutOfTime = errors.New("the stop timeout is near")

// shutdown stops the app within T, the stop timeout. Each phase ends early when its work is done.
//
//	0             drain delay                 0.8 T           0.85 T          T
//	| still serving | calls in flight finish    | the rest is   | features stop |
//	| workers return, jobs finish, Lease freed  | cancelled     | in reverse    |
func (r *run) shutdown() error {
	began, timeout := time.Now(), r.StopTimeout()
	until := func(share float64) (context.Context, context.CancelFunc) {
		return context.WithDeadline(context.Background(), began.Add(time.Duration(share*float64(timeout))))
	}
	finishing, cancel := until(0.8)
	defer cancel()
	unwinding, cancel := until(0.85)
	defer cancel()
	whole, cancel := until(1)
	defer cancel()

	if r.health.Opened() {
		time.Sleep(r.settings.drainDelay(r.options.inPod()))
	}

	var servers inflight.Set[string]
	r.spawn(&servers, "HTTP", func() error { return r.server.Shutdown(finishing) })
	if r.grpc != nil {
		r.spawn(&servers, "gRPC", func() error { return server.ShutdownGRPC(finishing, r.grpc) })
	}
	r.failFor("cancelled", r.work.Wait(finishing))
	servers.Wait(unwinding)

	r.cut(errOutOfTime)
	r.server.Wait(unwinding)
	r.failFor("abandoned", r.work.Wait(unwinding))

	r.mu.Lock()
	started := r.started
	r.mu.Unlock()
	stopErr := lifecycle.Stop(began.Add(timeout), timeout/100*15, r.Log, started)

	r.mu.Lock()
	err := errors.Join(append(slices.Clone(r.failures), stopErr)...)
	r.mu.Unlock()
	if len(r.work.Wait(finishing)) == 0 { // abandoned work keeps the Lease, so there is no release to wait for
		r.background.Wait(whole)
	}
	r.Log.Info("stopped", "clean", err == nil, "duration", time.Since(began).String())
	return err
}

func (r *run) failFor(fate string, names []string) {
	if len(names) > 0 {
		slices.Sort(names)
		r.fail(fmt.Errorf("%s, because %w: %s", fate, errOutOfTime, strings.Join(names, ", ")))
	}
}
