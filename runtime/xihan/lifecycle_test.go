package xihan_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/server"
)

func (h *harness) statuses() (codes []int) {
	for _, path := range []string{"/health/startup", "/health/ready", "/health/live", "/"} {
		codes = append(codes, h.Get(path).Status)
	}
	return codes
}

func TestProbesFollowTheState(t *testing.T) {
	withApp(t, inPod, func(t *testing.T, h *harness) {
		var failing atomic.Bool
		h.Add(lifecycle.Feature{Name: "slow", Start: func(context.Context) error { time.Sleep(time.Minute); return nil }})
		h.Check("db", func(context.Context) error {
			if failing.Load() {
				return errors.New("refused")
			}
			return nil
		})
		h.Handle(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		h.start()
		assert.Equal(t, []int{503, 503, 200, 503}, h.statuses())
		assert.JSONEq(t, `{"status":"fail","state":"Starting"}`, h.Get("/health/ready").Body)

		<-h.Ready()
		for _, state := range []lifecycle.State{lifecycle.Degraded, lifecycle.Ready} {
			failing.Store(state == lifecycle.Degraded)
			pass(30 * time.Second)
			assert.Equal(t, []int{200, 200, 200, 200}, h.statuses())
			assert.JSONEq(t, `{"status":"pass","state":"`+string(state)+`"}`, h.Get("/health/ready").Body)
		}
		assert.Len(t, h.log.Lines("refused"), 1)
		assert.False(t, h.Get("/").Close)

		h.signal()
		pass(4 * time.Second)
		assert.Equal(t, []int{200, 503, 200, 200}, h.statuses())
		assert.True(t, h.Get("/").Close)
		assert.Equal(t, 6*time.Second, h.stop(), "2 s after the last request")
		assert.NoError(t, h.err)
		assert.Error(t, h.Get("/").Err)
	})
}

func TestStuckOrPanickingCheckOnlyDegrades(t *testing.T) {
	for want, check := range map[string]func(context.Context) error{"no answer within 5s": hang, "panic: broken": func(context.Context) error { panic("broken") }} {
		withApp(t, nil, func(t *testing.T, h *harness) {
			h.Check("db", check)
			h.start()
			pass(5 * time.Second)
			assert.JSONEq(t, `{"status":"pass","state":"Degraded"}`, h.Get("/health/ready").Body)
			assert.Len(t, h.log.Lines(want), 1)
			assert.Zero(t, h.stop())
			assert.NoError(t, h.err)
		})
	}
}

func TestStopOrder(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		h.Add(h.feature("a"))
		h.Add(h.feature("b"))
		h.Go("worker", func(ctx context.Context) error {
			defer func() { h.note("worker sees " + string(h.State())) }()
			return untilCancelled(ctx)
		})
		h.Schedule(jobs.Job{Name: "long", When: jobs.Every(time.Second), Run: func(ctx context.Context, _ time.Time) error {
			time.Sleep(20 * time.Second) // longer than the TTL
			assert.NoError(t, ctx.Err())
			assert.True(t, h.Leadership().Leading)
			h.note("job")
			return nil
		}})
		h.Handle(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			<-server.Draining(r.Context())
			h.note("told")
			time.Sleep(3 * time.Second)
			_, _ = io.WriteString(w, "done")
		}))
		h.start()
		go func() { h.note("call " + h.Get("/").Body) }()
		pass(time.Second)
		assert.Equal(t, 20*time.Second, h.stop())
		require.NoError(t, h.err)
		assert.Equal(t, []string{"> told 5s", "> call done 8s", "> job 20s", "> worker sees Draining 20s", "> stop b 20s", "> stop a 20s"}, h.notes())
		assert.Contains(t, string(h.api.Get().Spec), `"holderIdentity":""`)
	})
}

func TestWhatOverstaysIsCancelledThenAbandonedAndNamed(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		h.Add(h.feature("a"))
		h.Add(h.feature("b"))
		h.Lead("deaf", hang)
		h.Schedule(jobs.Job{Name: "long", When: jobs.Every(time.Second), Run: func(ctx context.Context, _ time.Time) error {
			defer h.note("cancelled")
			return untilCancelled(ctx)
		}})
		h.Handle(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done(); h.note("cancelled") }))
		h.start()
		go h.Get("/report?token=hunter2")
		pass(time.Second)
		assert.Equal(t, 27*time.Second, h.stop())
		assert.Equal(t, []string{"> cancelled 24s", "> cancelled 24s", "> stop b 27s", "> stop a 27s"}, h.notes())
		assert.ErrorContains(t, h.err, "cancelled 1 in flight: GET /report")
		assert.ErrorContains(t, h.err, "abandoned, because the stop timeout is near: leader worker deaf")
		assert.Len(t, h.log.Lines(`"job interrupted" job=long`), 1)
		assert.Empty(t, h.log.Lines("hunter2"))
		assert.Contains(t, string(h.api.Get().Spec), `"holderIdentity":"pod"`, "no release while the work runs")
	})
}

func TestBrokenFeatureIsNamedAndEarlierOnesStop(t *testing.T) {
	panics := func(context.Context) error { panic("broken") }
	for want, b := range map[string]lifecycle.Feature{
		"start feature b: panic":     {Start: panics},
		"start feature b: abandoned": {Start: hang},
		"stop feature b: panic":      {Stop: panics},
		"stop feature b: abandoned":  {Stop: hang},
	} {
		withApp(t, nil, func(t *testing.T, h *harness) {
			b.Name = "b"
			h.Add(lifecycle.Feature{Name: "a", Stop: func(ctx context.Context) error {
				time.Sleep(2 * time.Second)
				h.note("stop a")
				return ctx.Err()
			}})
			h.Add(b)
			h.start()
			assert.LessOrEqual(t, h.stop(), 30*time.Second)
			require.ErrorContains(t, h.err, want)
			assert.NotContains(t, h.err.Error(), "feature a")
			assert.Len(t, h.notes(), 1)
		})
	}
}

func TestSignalDuringStartStopsWhatStarted(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		slow := h.feature("slow")
		slow.Start = func(context.Context) error { time.Sleep(time.Second); return nil }
		h.Add(h.feature("first"))
		h.Add(slow)
		h.Add(h.feature("never"))
		h.start()
		assert.Equal(t, time.Second, h.stop(), "no drain delay")
		assert.NoError(t, h.err)
		assert.Equal(t, []string{"> stop slow 1s", "> stop first 1s"}, h.notes())
		assert.Zero(t, h.link.Count("get"), "only a started app stands for election")
	})
}
