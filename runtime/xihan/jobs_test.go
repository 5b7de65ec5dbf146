package xihan_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
)

var watchingConfig = append([]string{"XiHan__Configuration__Kubernetes__ConfigMap=app", "XiHan__Scheduling__AllowInProcessElection=true"}, inPod...)

func (h *harness) scheduleSweep() {
	h.Schedule(jobs.Job{Name: "sweep", When: jobs.Every(time.Minute), Run: func(context.Context, time.Time) error {
		h.note("sweep")
		return nil
	}})
}

func TestConfigSteersAJob(t *testing.T) {
	for name, c := range map[string]struct {
		jobs     string
		runs     int
		state    lifecycle.State
		rejected bool
	}{
		"suspended":              {`{"Sweep": {"Suspend": true}}`, 0, lifecycle.Ready, false},
		"rescheduled":            {`{"sweep": {"Schedule": "*/2 * * * *"}}`, 2, lifecycle.Ready, false},
		"a bad schedule":         {`{"sweep": {"Schedule": "daily"}}`, 4, lifecycle.Degraded, true},
		"the next version's job": {`{"sweep": {"Suspend": true}, "new": {"Suspend": true}}`, 0, lifecycle.Degraded, false},
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, watchingConfig, func(t *testing.T, h *harness) {
				h.scheduleSweep()
				h.start()
				h.api.Set(&testkit.Object{Data: map[string]string{"a.json": `{"XiHan": {"Jobs": ` + c.jobs + `}}`}})
				pass(4*time.Minute + time.Second)
				assert.Len(t, h.notes(), c.runs)
				assert.Equal(t, c.state, h.State())
				assert.Equal(t, c.rejected, h.Config.Rejected())
			})
		})
	}
}

func TestCheckRefusesTheSettingsOfAJobThatIsNotThere(t *testing.T) {
	output, code := checkShop(t, `{"XiHan": {"Jobs": {"reprot": {"Suspend": true}, "report": {"Zone": "Mars/Olympus"}}}}`, withLease...)
	assert.Equal(t, 1, code)
	assert.Contains(t, output, `no job is named "reprot"`)
	assert.Contains(t, output, "Mars/Olympus")
}

func TestBrokenOnJobRunOnlyDegrades(t *testing.T) {
	for name, broken := range map[string]func(jobs.Result){
		"it panics": func(jobs.Result) { panic("no") },
		"it blocks": func(jobs.Result) { time.Sleep(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, withLease, func(t *testing.T, h *harness) {
				h.scheduleSweep()
				h.OnJobRun(broken)
				h.start()
				pass(3*time.Minute + 30*time.Second)
				assert.Len(t, h.notes(), 3)
				assert.Equal(t, lifecycle.Degraded, h.State())
			})
		})
	}
}

func TestRunJobReturnsTheRunsError(t *testing.T) {
	withApp(t, nil, func(t *testing.T, h *harness) {
		failure := errors.New("no luck")
		h.Schedule(jobs.Job{Name: "yearly", When: jobs.Cron("@yearly", ""), Run: func(context.Context, time.Time) error { return failure }})
		h.start()
		assert.ErrorIs(t, h.RunJob(t.Context(), "yearly"), failure)
		assert.ErrorContains(t, h.RunJob(t.Context(), "daily"), `no job is named "daily"`)
		h.stop()
		assert.ErrorContains(t, h.RunJob(t.Context(), "yearly"), "not running")
	})
}

func TestOnJobRunIsNotTheLeadersWork(t *testing.T) {
	// withSlowCallback has a run under way, whose report will take 8 s.
	withSlowCallback := func(t *testing.T, test func(*testing.T, *harness)) {
		withApp(t, withLease, func(t *testing.T, h *harness) {
			h.Schedule(jobs.Job{Name: "long", When: jobs.Every(time.Hour), Run: func(ctx context.Context, _ time.Time) error {
				select {
				case <-time.After(12 * time.Second):
				case <-ctx.Done():
				}
				return nil
			}})
			h.OnJobRun(func(jobs.Result) {
				time.Sleep(8 * time.Second)
				h.note("reported")
			})
			h.start()
			pass(time.Hour)
			test(t, h)
		})
	}
	t.Run("so a lost term does not wait for it", func(t *testing.T) {
		withSlowCallback(t, func(t *testing.T, h *harness) {
			h.link.Always(testkit.Fate{Lost: true})
			pass(time.Minute)
			h.stop()
			assert.NoError(t, h.err)
			assert.Len(t, h.notes(), 1)
		})
	})
	t.Run("so a stop waits for it, and the handover does not", func(t *testing.T) {
		withSlowCallback(t, func(t *testing.T, h *harness) {
			h.signal()
			pass(13 * time.Second)
			assert.False(t, h.Leadership().Leading)
			h.stop()
			assert.NoError(t, h.err)
			assert.Equal(t, []string{"> reported 20s"}, h.notes())
		})
	})
}

// Renewals are then always due, and must not crowd out the writes of the job record.
func TestJobsKeepRunningOnASlowAPIServer(t *testing.T) {
	for _, latency := range []time.Duration{2500 * time.Millisecond, 3 * time.Second, 4 * time.Second, 4250 * time.Millisecond} {
		t.Run(latency.String(), func(t *testing.T) {
			withApp(t, withLease, func(t *testing.T, h *harness) {
				runs := make(chan struct{}, 1000)
				h.Schedule(jobs.Job{Name: "tick", When: jobs.Every(5 * time.Second), Run: func(context.Context, time.Time) error {
					runs <- struct{}{}
					return nil
				}})
				h.start()
				<-runs
				h.link.Always(testkit.Fate{Delay: latency})
				var longest time.Duration
				for range 100 {
					began := time.Now()
					<-runs
					longest = max(longest, time.Since(began))
				}
				assert.Less(t, longest, 15*time.Second, "the longest gap between two runs")
				assert.Empty(t, h.log.Lines("stopped leading"))
			})
		})
	}
}
