package jobs_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xihan-app/xihan-app/runtime/jobs"
)

func TestRunThatADeployCutsIsFinishedByTheNextLeader(t *testing.T) {
	for name, end := range map[string]func(context.Context) error{
		"it returns its context's error": context.Context.Err,
		"it returns nil":                 func(context.Context) error { return nil },
		"it returns an error of its own": func(ctx context.Context) error {
			if ctx.Err() != nil {
				return errNoLuck
			}
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				job := then(w.job(jobs.Cron("0 2 * * *", "Asia/Tokyo"), 2*time.Minute), end)
				w.lead(17*time.Hour+time.Second, job)
				assert.Equal(t, "interrupted", w.entry().State)
				w.lead(time.Hour, job)
				w.lead(time.Hour, job)
				assert.Equal(t, []string{"ran 02 02:00:00 #1 at 17:00:00", "ran 02 02:00:00 #2 at 17:00:25"}, w.runs(), "the slot keeps its zone")
				assert.Equal(t, "2000-01-01T17:02:25Z", w.entry().LastSuccess)
			})
		})
	}
}

func TestManyDeploysInARowDoNotFailARun(t *testing.T) {
	for name, end := range map[string]func(context.Context) error{
		"it returns": context.Context.Err,
		"it ignores its context until the process exits": func(ctx context.Context) error {
			if ctx.Err() != nil {
				time.Sleep(time.Minute)
			}
			return ctx.Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				job := then(w.job(nightly, 2*time.Minute), end)
				w.lead(time.Hour, job)
				pass(time.Hour)
				for range 10 {
					m := w.start(job)
					m.signal()
					m.cut()
					pass(time.Second)
					m.crash()
				}
				w.lead(time.Hour, job)
				assert.Len(t, w.runs(), 11)
				assert.Equal(t, "succeeded", w.entry().State)
			})
		})
	}
}

// crashEachAttempt lets that many leaders in a row die one second into their attempt at the job.
func (w *world) crashEachAttempt(leaders int, job jobs.Job) {
	for range leaders {
		before := len(w.runs())
		m := w.start(job)
		for waited := 0; len(w.runs()) == before && waited < 600; waited++ {
			pass(time.Second)
		}
		pass(time.Second)
		m.crash()
	}
}

func TestLongRunOutlastsLeadersThatLoseTheLease(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		job := w.job(nightly, time.Hour)
		job.StartingDeadline = time.Second
		w.lead(0, job)
		pass(2 * time.Hour)
		w.crashEachAttempt(3, job)
		w.lead(0, job) // a deploy during the wait does not start it again
		pass(5 * time.Minute)
		w.lead(2*time.Hour, job)
		assert.Equal(t, "succeeded", w.entry().State)
		assert.Len(t, w.runs(), 4)
	})
}

func TestRunThatKeepsKillingItsPodBacksOffAndIsGivenUp(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		job := w.job(hourly, time.Minute)
		w.lead(0, job)
		pass(time.Hour)
		w.crashEachAttempt(6, job)
		w.lead(0, job)
		assert.Equal(t, []string{"failed", "crash"}, []string{w.entry().State, w.entry().Reason})
		assert.Len(t, w.log.Lines("result #0 its Pod died or lost the Lease in 6 attempts"), 1)
		w.lead(time.Hour, job)
		assert.Equal(t, []string{
			"ran 01 01:00:00 #1 at 01:00:00",
			"ran 01 01:00:00 #2 at 01:00:01",
			"ran 01 01:00:00 #3 at 01:00:12",
			"ran 01 01:00:00 #4 at 01:00:33",
			"ran 01 01:00:00 #5 at 01:01:14",
			"ran 01 01:00:00 #6 at 01:02:35",
			"ran 01 02:00:00 #1 at 02:00:00",
		}, w.runs())
	})
}

func TestCrashCountsAsAFailureWhenTheNextSlotComesFirst(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		job := w.job(hourly, time.Minute)
		m := w.start(job)
		pass(time.Hour + time.Second)
		m.crash()
		pass(time.Hour)
		w.start(job)
		assert.Equal(t, "2000-01-01T01:00:00Z", w.entry().LastFailure)
	})
}

func TestLaterSlotSupersedesAnInterruptedRun(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		job := w.job(hourly, time.Minute)
		w.lead(time.Hour, job)
		pass(time.Hour)
		w.lead(10*time.Minute, job)
		assert.Equal(t, []string{"ran 01 01:00:00 #1 at 01:00:00", "ran 01 02:00:00 #1 at 02:00:24"}, w.runs())
		assert.Len(t, w.log.Lines("job superseded"), 1)
	})
}

func TestAtMostOnceIsNeverRepeated(t *testing.T) {
	for reason, end := range map[string]func(*term){"cut": func(m *term) { m.stop() }, "crash": (*term).crash} {
		t.Run(reason, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				job := w.job(hourly, time.Minute)
				job.AtMostOnce = true
				m := w.start(job)
				pass(time.Hour)
				end(m)
				w.lead(10*time.Minute, job)
				assert.Len(t, w.runs(), 1)
				assert.Equal(t, []string{"failed", reason}, []string{w.entry().State, w.entry().Reason})
			})
		})
	}
}

func TestEndThatCouldNotBeRecordedIsRecordedInTheProcesssNextTerm(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		m := w.start(w.job(hourly, time.Minute))
		pass(time.Hour)
		w.onSwap.Store(func() error { m.lose(); return errNoLuck })
		<-m.over
		w.onSwap.Store(func() error { return nil })
		w.elect(m.scheduler)
		assert.Equal(t, "succeeded", w.entry().State)
		assert.Len(t, w.runs(), 1)
	})
}

func TestNoRunWithoutAConfirmedClaim(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.lead(0, w.job(often, 0))
		w.onSwap.Store(func() error { return errNoLuck })
		w.start(w.job(often, 0))
		pass(time.Minute)
		assert.Empty(t, w.runs())
		assert.Contains(t, w.problem(), "store the job record: no luck")
	})
}

func TestNoRunAfterAFreezeBetweenClaimAndStart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		m := w.start(w.job(often, 0))
		w.onSwap.Store(func() error { m.lose(); return nil })
		pass(15 * time.Second)
		assert.Empty(t, w.runs())
		assert.Equal(t, "running", w.entry().State, "the claim was stored")
	})
}

func TestStoppingLeader(t *testing.T) {
	duringTheStop := jobs.Every(time.Date(2000, time.January, 1, 2, 0, 10, 0, time.UTC).Sub(time.Unix(0, 0)))
	// Each case stops at 02:00:05, with 15 s of a run to go.
	stop := func(w *world, other jobs.Job) time.Duration {
		long := then(new(world).job(nightly, 20*time.Second), context.Context.Err)
		long.Name = "long"
		pass(2*time.Hour - time.Second)
		m := w.start(long, other)
		pass(6 * time.Second)
		return m.stop()
	}
	t.Run("hands over at once, with no write, if nothing runs", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			m := w.start(w.job(often, 0))
			pass(15 * time.Second)
			writes := w.writes.Load()
			assert.Zero(t, m.stop())
			assert.Equal(t, writes, w.writes.Load())
		})
	})
	t.Run("runs other jobs while it waits for a run", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			assert.Equal(t, 15*time.Second, stop(w, w.job(jobs.Every(9*time.Second), 0)))
			assert.Equal(t, []string{"ran 01 02:00:00 #1 at 02:00:00", "ran 01 02:00:09 #1 at 02:00:09", "ran 01 02:00:18 #1 at 02:00:18"}, w.runs())
			assert.NotContains(t, w.note(jobs.RecordNote), "running", "every end is recorded before the handover")
		})
	})
	t.Run("leaves a long run that began meanwhile to the next leader", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			assert.Equal(t, 16*time.Second, stop(w, w.job(duringTheStop, time.Hour)))
			assert.Equal(t, "interrupted", w.entry().State)
		})
	})
	t.Run("begins no AtMostOnce run", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			job := w.job(duringTheStop, time.Minute)
			job.AtMostOnce = true
			stop(w, job)
			w.lead(time.Hour, job)
			assert.Equal(t, []string{"ran 01 02:00:10 #1 at 02:00:20"}, w.runs())
			assert.Equal(t, "succeeded", w.entry().State)
		})
	})
}
