package xihan_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func TestStopWaitsForTheMessageInHand(t *testing.T) {
	for name, test := range map[string]struct {
		message time.Duration
		notes   []string
		err     string
	}{
		"that ends in time": {20 * time.Second, []string{"> done 20s", "> stop store 20s"}, ""},
		"until it must cut": {time.Hour, []string{"> cut 1m36s", "> stop store 1m36s"}, "cancelled, because the stop timeout is near: consumer orders"},
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, append([]string{"XiHan__Kernel__StopTimeoutSeconds=120"}, inPod...), func(t *testing.T, h *harness) {
				h.Add(h.feature("store"))
				h.Consume("orders", func(ctx context.Context) error {
					<-h.Stopping()
					select {
					case <-time.After(test.message):
						h.note("done")
					case <-ctx.Done():
						h.note("cut")
					}
					return ctx.Err()
				})
				h.start()
				h.stop()
				assert.Equal(t, test.notes, h.notes())
				if test.err == "" {
					assert.NoError(t, h.err)
				} else {
					assert.EqualError(t, h.err, test.err)
				}
			})
		})
	}
}

func TestWorkerGetsAllThatAConsumerHandsIt(t *testing.T) {
	withApp(t, inPod, func(t *testing.T, h *harness) {
		q := &queue{items: make(chan struct{}, 100)}
		h.Go("writer", q.work)
		h.Consume("reader", func(context.Context) error {
			for range 100 { // a batch, of which 40 are left at the signal
				time.Sleep(500 * time.Millisecond)
				q.items <- struct{}{}
			}
			return nil
		})
		h.start()
		pass(30 * time.Second)
		h.stop()
		assert.NoError(t, h.err)
		assert.EqualValues(t, 100, q.done.Load())
	})
}

func TestFailingConsumerIsNotRestartedDuringAStop(t *testing.T) {
	withApp(t, inPod, func(t *testing.T, h *harness) {
		var tries atomic.Int64
		h.Consume("orders", func(context.Context) error {
			tries.Add(1)
			return errAway
		})
		h.start()
		pass(time.Minute)
		assert.Equal(t, lifecycle.Degraded, h.State())
		before := tries.Load()
		assert.Equal(t, 5*time.Second, h.stop())
		assert.Equal(t, before, tries.Load())
		assert.NoError(t, h.err)
	})
}

func TestConsumersErrorDuringAStop(t *testing.T) {
	for name, test := range map[string]struct {
		returned, want error
		logged         int
	}{
		"is logged, since the queue still has the message": {errAway, nil, 1},
		"is no failure if it only gave up its fetch":       {context.Canceled, nil, 0},
		"fails the stop if it is fatal":                    {xihan.Fatal(errAway), errAway, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, inPod, func(t *testing.T, h *harness) {
				h.Consume("orders", func(context.Context) error {
					<-h.Stopping()
					return test.returned
				})
				h.start()
				h.stop()
				assert.ErrorIs(t, h.err, test.want)
				assert.Len(t, h.log.Lines("worker failed"), test.logged)
			})
		})
	}
}
