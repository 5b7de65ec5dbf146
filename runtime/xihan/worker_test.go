package xihan_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

var errAway = errors.New("the database is away")

// eachKindOfWorker runs test for Go, Lead and Consume.
func eachKindOfWorker(t *testing.T, test func(t *testing.T, h *harness, register func(string, func(context.Context) error))) {
	t.Run("on every instance", func(t *testing.T) {
		withApp(t, withLease, func(t *testing.T, h *harness) { test(t, h, h.Go) })
	})
	t.Run("a consumer", func(t *testing.T) {
		withApp(t, withLease, func(t *testing.T, h *harness) { test(t, h, h.Consume) })
	})
	t.Run("on the leader", func(t *testing.T) {
		withApp(t, withLease, func(t *testing.T, h *harness) { test(t, h, h.Lead) })
	})
}

// A queue's worker takes half a second for each item, and empties it when cancelled.
type queue struct {
	items chan struct{}
	done  atomic.Int64
}

func (q *queue) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	q.items <- struct{}{}
	w.WriteHeader(http.StatusAccepted)
}

func (q *queue) work(ctx context.Context) error {
	for ctx.Err() == nil || len(q.items) > 0 {
		select {
		case <-q.items:
			time.Sleep(500 * time.Millisecond)
			q.done.Add(1)
		case <-ctx.Done():
		}
	}
	return nil
}

func TestWorkAcceptedDuringAStopIsDoneBeforeFeaturesStop(t *testing.T) {
	withApp(t, inPod, func(t *testing.T, h *harness) {
		q := &queue{items: make(chan struct{}, 100)}
		h.Add(lifecycle.Feature{Name: "store", Stop: func(context.Context) error {
			assert.EqualValues(t, 20, q.done.Load())
			return nil
		}})
		h.Go("queue", q.work)
		h.Handle(q)
		h.start()
		post := func(times int) {
			for range times {
				assert.Equal(t, http.StatusAccepted, h.Get("/").Status)
			}
		}
		post(5)
		pass(time.Minute)
		h.signal()
		post(15)
		assert.Equal(t, 7500*time.Millisecond, h.stop())
		assert.NoError(t, h.err)
	})
}

func TestWorkerBetweenRestartsStillEmptiesItsQueue(t *testing.T) {
	withApp(t, inPod, func(t *testing.T, h *harness) {
		q := &queue{items: make(chan struct{}, 100)}
		h.Go("queue", func(ctx context.Context) error {
			if ctx.Err() == nil {
				return errAway
			}
			return q.work(ctx)
		})
		h.Handle(q)
		h.start()
		h.Get("/")
		h.stop()
		assert.NoError(t, h.err)
		assert.EqualValues(t, 1, q.done.Load())
	})
}

func TestWorkerResumesAfterAnOutage(t *testing.T) {
	eachKindOfWorker(t, func(t *testing.T, h *harness, register func(string, func(context.Context) error)) {
		back := time.Now().Add(16 * time.Second)
		var tries atomic.Int64
		var working atomic.Bool
		register("outbox", func(context.Context) error {
			if tries.Add(1) == 1 {
				panic("broken")
			} else if time.Now().Before(back) {
				return errAway
			}
			working.Store(true)
			<-h.Stopping()
			return nil
		})
		h.start()
		pass(15 * time.Second)
		assert.JSONEq(t, `{"status":"pass","state":"Degraded"}`, h.Get("/health/ready").Body)
		assert.NotEmpty(t, h.log.Lines("panic: broken"))
		assert.NotEmpty(t, h.log.Lines(errAway.Error()))
		assert.InDelta(t, 6, tries.Load(), 1, "it backs off")

		pass(11 * time.Second)
		assert.True(t, working.Load())
		pass(10 * time.Second)
		assert.Equal(t, lifecycle.Ready, h.State())
		h.stop()
		assert.NoError(t, h.err)
	})
}

func TestFatalErrorStopsTheAppInOrder(t *testing.T) {
	eachKindOfWorker(t, func(t *testing.T, h *harness, register func(string, func(context.Context) error)) {
		h.Add(h.feature("a"))
		register("done", func(context.Context) error { return xihan.Fatal(nil) })
		h.Go("cancelled", func(ctx context.Context) error { return xihan.Fatal(untilCancelled(ctx)) })
		register("orders", func(context.Context) error { time.Sleep(time.Minute); return xihan.Fatal(errAway) })
		h.start()
		pass(2 * time.Minute)
		h.stop()
		require.ErrorIs(t, h.err, errAway)
		assert.Regexp(t, `^(worker|leader worker|consumer) orders: the database is away$`, h.err.Error())
		assert.Equal(t, []string{"> stop a 1m5s"}, h.notes())
		assert.Panics(t, func() { register("late", hang) })
	})
}

func TestWorkersOfOneNameDoNotMaskEachOther(t *testing.T) {
	withApp(t, nil, func(t *testing.T, h *harness) {
		h.Go("pool", func(ctx context.Context) error { return errors.Join(ctx.Err(), errAway) })
		h.Go("pool", untilCancelled)
		h.start()
		pass(time.Minute)
		assert.Empty(t, h.log.Lines("healthy again"))
		assert.Equal(t, lifecycle.Degraded, h.State())
	})
}

func TestErrorInAnswerToCancellation(t *testing.T) {
	failToFlush := func(ctx context.Context) error { <-ctx.Done(); return errAway }
	t.Run("fails the stop, as work is lost", func(t *testing.T) {
		withApp(t, withLease, func(t *testing.T, h *harness) {
			h.Go("queue", failToFlush)
			h.start()
			h.stop()
			assert.ErrorIs(t, h.err, errAway)
		})
	})
	t.Run("is only logged on the leader, as the next one goes on", func(t *testing.T) {
		withApp(t, withLease, func(t *testing.T, h *harness) {
			h.Lead("outbox", failToFlush)
			h.start()
			h.stop()
			assert.NoError(t, h.err)
			assert.Len(t, h.log.Lines("worker failed as its term ended"), 1)
		})
	})
}

func TestLeaderThatWaitsForARunKeepsLeading(t *testing.T) {
	for name, test := range map[string]struct {
		run  time.Duration
		want []string
	}{
		"no run is under way": {0, []string{"> relay 0s", "> queue 5s"}},
		"a run ends in time":  {19 * time.Second, []string{"> relay 18s", "> queue 18s"}},
		"a run is cut":        {time.Hour, []string{"> relay 24s", "> queue 24s"}},
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, withLease, func(t *testing.T, h *harness) {
				h.Lead("relay", func(ctx context.Context) error { defer h.note("relay"); return untilCancelled(ctx) })
				h.Go("queue", func(ctx context.Context) error { defer h.note("queue"); return untilCancelled(ctx) })
				h.Schedule(jobs.Job{Name: "nightly", When: jobs.Every(time.Hour), Run: func(ctx context.Context, _ time.Time) error {
					select {
					case <-time.After(test.run):
					case <-ctx.Done():
					}
					return ctx.Err()
				}})
				h.start()
				pass(time.Hour + time.Second)
				h.signal()
				pass(min(test.run, 24*time.Second))
				assert.False(t, h.Leadership().Leading, "the handover waits for nothing else")
				h.stop()
				assert.NoError(t, h.err)
				assert.Equal(t, test.want, h.notes())
			})
		})
	}
}
