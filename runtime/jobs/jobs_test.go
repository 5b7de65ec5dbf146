package jobs_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
)

var (
	often     = jobs.Every(10 * time.Second)
	hourly    = jobs.Every(time.Hour)
	nightly   = jobs.Cron("0 2 * * *", "")
	errNoLuck = errors.New("no luck")
)

func fail(context.Context) error { return errNoLuck }

func TestFailoverStartsEachSlotOnceAndCollapsesMissedOnes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		job := w.job(often, 0)
		w.lead(11*time.Second, job) // hands over just after a slot
		w.lead(8*time.Second, job)  // and just before one
		pass(2 * time.Second)
		w.lead(time.Second, job)
		pass(24*time.Hour + 3*time.Second)
		w.lead(time.Second, job)
		assert.Equal(t, []string{"ran 01 00:00:10 #1 at 00:00:10", "ran 01 00:00:20 #1 at 00:00:21", "ran 02 00:00:20 #1 at 00:00:25"}, w.runs())
	})
}

func TestDailyJobSurvivesHourlyDeploysAndANewScheduleCausesNoRun(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pass(12 * time.Hour)
		for range 24 {
			w.lead(50*time.Minute, w.job(jobs.Cron("55 1 * * *", ""), 0))
			pass(10 * time.Minute)
		}
		w.lead(24*time.Hour, w.job(jobs.Cron("0 3 * * *", ""), 0))
		assert.Equal(t, []string{"ran 02 01:55:00 #1 at 02:00:00", "ran 03 03:00:00 #1 at 03:00:00"}, w.runs())
	})
}

func TestSlotInTheGapOfADeployThatChangesTheSchedule(t *testing.T) {
	for _, c := range []struct {
		name          string
		before, after jobs.Schedule
		want          []string
	}{
		{"runs if both have it", nightly, jobs.Cron("0 2,14 * * *", ""), []string{"ran 01 02:00:00 #1 at 02:01:00"}},
		{"runs if both have it, and the old one has later ones", often, nightly, []string{"ran 01 02:00:00 #1 at 02:01:00"}},
		{"does not run if only the old one has it", nightly, jobs.Cron("0 14 * * *", ""), nil},
		{"does not run if only the new one has it", jobs.Cron("0 14 * * *", ""), nightly, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				pass(119 * time.Minute)
				w.lead(0, w.job(c.before, 0))
				pass(2 * time.Minute)
				w.lead(time.Minute, w.job(c.after, 0))
				assert.Equal(t, c.want, w.runs())
			})
		})
	}
}

func TestLongRunNeverOverlapsItself(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.lead(40*time.Second, w.job(often, 25*time.Second))
		assert.Equal(t, []string{"ran 01 00:00:10 #1 at 00:00:10", "ran 01 00:00:30 #1 at 00:00:35"}, w.runs())
	})
}

func TestRunStartsOnceItsClaimIsStored(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.onSwap.Store(func() error { time.Sleep(30 * time.Millisecond); return nil })
		w.lead(65*time.Second, w.job(jobs.Every(time.Minute), time.Second))
		assert.Equal(t, []string{"ran 01 00:01:00 #1 at 00:01:00.03"}, w.runs())
		assert.EqualValues(t, 3, w.writes.Load(), "the first record, the start and the end")
	})
}

func TestRecordAndLogShowHowARunEnded(t *testing.T) {
	for _, c := range []struct {
		name, state, reason, line string
		takes                     time.Duration
		end                       func(context.Context) error
	}{
		{"success", "succeeded", "", `INFO msg="job succeeded"`, 0, context.Context.Err},
		{"error", "failed", "error", `ERROR msg="job failed"`, 0, fail},
		{"panic", "failed", "error", "panic: no luck", 0, func(context.Context) error { panic(errNoLuck) }},
		{"timeout, though it returns nil", "failed", "timeout", "timeout has passed", time.Hour, func(context.Context) error { return nil }},
	} {
		t.Run(c.name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				job := then(w.job(often, c.takes), c.end)
				job.Timeout = time.Second
				w.start(job)
				assert.Empty(t, w.entry().State, "it has never run")
				pass(35 * time.Second)
				assert.Equal(t, []string{c.state, c.reason, "pod"}, []string{w.entry().State, w.entry().Reason, w.entry().Pod})
				assert.NotContains(t, w.note(jobs.RecordNote), errNoLuck.Error())
				assert.Len(t, w.log.Lines(`INFO msg="job started"`), 3, "the schedule goes on")
				assert.GreaterOrEqual(t, len(w.log.Lines(c.line)), 3)
				assert.Empty(t, w.problem())
			})
		})
	}
}

func TestRunThatIgnoresItsTimeoutFailsAndIsReported(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		job := then(w.job(hourly, 0), func(context.Context) error { time.Sleep(90 * time.Minute); return errors.New("the table was locked") })
		job.Timeout = time.Minute
		w.start(job)
		pass(62 * time.Minute)
		assert.Equal(t, "failed", w.entry().State)
		assert.Len(t, w.log.Lines("result #1 the job's timeout has passed"), 1)
		assert.Contains(t, w.problem(), "job job has not returned")
		pass(88*time.Minute + time.Second)
		assert.Empty(t, w.problem())
		assert.Empty(t, w.entry().LastSuccess)
		assert.Len(t, w.log.Lines("the table was locked"), 1)
		assert.Equal(t, []string{"ran 01 01:00:00 #1 at 01:00:00", "ran 01 02:00:00 #1 at 02:30:00"}, w.runs())
	})
}

func TestRetries(t *testing.T) {
	t.Run("back off, outlast a deploy, and run out", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			job := then(w.job(hourly, 0), fail)
			job.Retries = 3
			w.lead(time.Hour+15*time.Second, job)
			assert.Equal(t, "retrying", w.entry().State)
			assert.Empty(t, w.entry().LastFailure)
			w.lead(30*time.Minute, job)
			assert.Equal(t, []string{
				"ran 01 01:00:00 #1 at 01:00:00", "ran 01 01:00:00 #2 at 01:00:10", "ran 01 01:00:00 #3 at 01:00:30", "ran 01 01:00:00 #4 at 01:01:10",
			}, w.runs())
			assert.Equal(t, "failed", w.entry().State)
			assert.Equal(t, "2000-01-01T01:01:10Z", w.entry().LastFailure)
		})
	})
	t.Run("give way to the next slot, and the failure stands", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			job := then(w.job(often, time.Second), fail)
			job.Retries = 100
			w.lead(25*time.Second, job)
			assert.Equal(t, []string{"ran 01 00:00:10 #1 at 00:00:10", "ran 01 00:00:20 #1 at 00:00:20"}, w.runs())
			assert.Equal(t, "2000-01-01T00:00:11Z", w.entry().LastFailure)
		})
	})
}

func TestStartingDeadline(t *testing.T) {
	for _, c := range []struct {
		name         string
		first, gap   time.Duration // one term, and the time with no leader after it
		state        string
		runs, missed int
	}{
		{"a slot within it runs", time.Hour, 65 * time.Minute, "succeeded", 1, 0},
		{"a slot past it is missed", time.Hour, 13 * time.Hour, "missed", 0, 1},
		{"a long run is resumed past it", 150 * time.Minute, 0, "succeeded", 2, 0},
		{"a run that was cut long ago is not", 150 * time.Minute, 12 * time.Hour, "missed", 1, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				job := w.job(nightly, time.Hour)
				job.StartingDeadline = 10 * time.Minute
				w.lead(c.first, job)
				pass(c.gap)
				w.lead(2*time.Hour, job)
				assert.Equal(t, c.state, w.entry().State)
				assert.Len(t, w.runs(), c.runs)
				assert.Len(t, w.log.Lines("result #0 its StartingDeadline has passed"), c.missed)
			})
		})
	}
}

func TestEveryInstanceJob(t *testing.T) {
	start := func(t *testing.T, w *world, when jobs.Schedule) *jobs.Scheduler {
		job := w.job(when, 0)
		job.EveryInstance = true
		scheduler := w.scheduler(nil, job)
		testkit.Background(t, func(ctx context.Context) { scheduler.Run(ctx, ctx) })
		return scheduler
	}
	t.Run("needs no leader", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			scheduler := start(t, w, jobs.Every(10*time.Millisecond))
			pass(time.Second)
			assert.Len(t, w.runs(), 100)
			assert.Equal(t, []jobs.Status{{Job: "job", State: "succeeded", Slot: time.Now().UTC(), LastSuccess: time.Now().UTC()}}, scheduler.Status())
		})
	})
	t.Run("goes on after the clock steps forward and back", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			start(t, w, jobs.Every(time.Minute))
			w.skew.Store(int64(8 * time.Hour))
			pass(time.Hour)
			w.skew.Store(0)
			before := len(w.runs())
			pass(time.Hour)
			assert.Len(t, w.runs()[before:], 59)
			assert.Len(t, w.log.Lines("the clock went back"), 1)
		})
	})
}

func manyJobs(count int, job jobs.Job) (list []jobs.Job) {
	for i := range count {
		job.Name = strconv.Itoa(i)
		list = append(list, job)
	}
	return list
}

func TestBadJobsAreRefused(t *testing.T) {
	job := func(when jobs.Schedule) jobs.Job { return new(world).job(when, 0) }
	run := job(hourly).Run
	for want, list := range map[string][]jobs.Job{
		"needs a Name, a When and a Run": {{Name: "job"}},
		"another job has that name":      {job(hourly), job(hourly)},
		"must be positive":               {job(jobs.Every(0))},
		"at least 1s apart":              {job(jobs.Every(time.Millisecond))},
		"expected exactly 5 fields":      {job(jobs.Cron("* * * * * *", ""))},
		"unknown time zone Mars/Base":    {job(jobs.Cron("@daily", "Mars/Base"))},
		"may differ from Pod to Pod":     {job(jobs.Cron("@daily", "Local"))},
		"no such date":                   {job(jobs.Cron("0 0 30 2 *", ""))},
		"zone as the second argument":    {job(jobs.Cron("TZ=UTC", ""))},
		"is negative":                    {{Name: "job", When: hourly, Run: run, Retries: -1}},
		"both AtMostOnce and Retries":    {{Name: "job", When: hourly, Run: run, Retries: 1, AtMostOnce: true}},
		`job "second"`:                   {{Name: "first"}, {Name: "second"}},
		"over the limit of 131072":       manyJobs(3000, job(often)),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := jobs.New(jobs.Options{}, list...)
			assert.ErrorContains(t, err, want)
		})
	}
}
