package jobs_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var pass = testkit.Pass

// A world is a record that outlives its leaders. Fake time begins at midnight UTC on 1 January 2000.
type world struct {
	record  atomic.Value
	writes  atomic.Int32
	lost    atomic.Bool
	onStore func() error
	log     testkit.Journal
}

func (w *world) Held() bool { return !w.lost.Load() }

func (w *world) Record() string {
	text, _ := w.record.Load().(string)
	return text
}

func (w *world) Store(_ context.Context, record string) error {
	if w.onStore != nil && w.writes.Load() > 0 {
		if err := w.onStore(); err != nil {
			return err
		}
	}
	w.writes.Add(1)
	w.record.Store(record)
	return nil
}

func (w *world) job(when jobs.Schedule, takes time.Duration) jobs.Job {
	return jobs.Job{Name: "job", When: when, Run: func(_ context.Context, slot time.Time) error {
		w.log.Add("ran " + slot.UTC().Format("02 15:04:05") + " at " + time.Now().UTC().Format(time.TimeOnly))
		time.Sleep(takes)
		return nil
	}}
}

// lead is one leader's term, of the given length.
func (w *world) lead(t *testing.T, length time.Duration, list ...jobs.Job) {
	scheduler, err := jobs.New(jobs.Options{Log: w.log.Logger()}, list...)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	scheduler.Lead(ctx, t.Context(), w)
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) { test(t, &world{}) })
}

func TestFailoverStartsEachSlotOnceAndCollapsesMissedOnes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		job := w.job(jobs.Every(10*time.Second), 0)
		w.lead(t, 11*time.Second, job) // hands over just after a slot
		w.lead(t, 8*time.Second, job)  // and just before one
		pass(2 * time.Second)
		w.lead(t, time.Second, job)
		pass(24*time.Hour + 3*time.Second)
		w.lead(t, time.Second, job)
		assert.Equal(t, []string{"ran 01 00:00:10 at 00:00:10", "ran 01 00:00:20 at 00:00:21", "ran 02 00:00:20 at 00:00:25"}, w.log.Lines("ran "))
	})
}

func TestDailyJobSurvivesHourlyDeploysAndANewScheduleCausesNoRun(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pass(12 * time.Hour)
		for range 24 {
			w.lead(t, 50*time.Minute, w.job(jobs.Cron("55 1 * * *", ""), 0))
			pass(10 * time.Minute)
		}
		w.lead(t, 24*time.Hour, w.job(jobs.Cron("0 3 * * *", ""), 0))
		assert.Equal(t, []string{"ran 02 01:55:00 at 02:00:00", "ran 03 03:00:00 at 03:00:00"}, w.log.Lines("ran "))
	})
}

func TestLongRunNeverOverlapsItselfAndFinishesAfterAStop(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.lead(t, 40*time.Second, w.job(jobs.Every(10*time.Second), 25*time.Second))
		assert.Equal(t, []string{"ran 01 00:00:10 at 00:00:10", "ran 01 00:00:30 at 00:00:35"}, w.log.Lines("ran "))
		assert.Equal(t, "00:01:00", time.Now().UTC().Format(time.TimeOnly))
	})
}

func TestErrorsPanicsAndTimeoutsDoNotStopTheSchedule(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		every := jobs.Every(10 * time.Second)
		w.lead(t, 35*time.Second,
			jobs.Job{Name: "a", When: every, Run: func(context.Context, time.Time) error { return errors.New("no luck") }},
			jobs.Job{Name: "b", When: every, Run: func(context.Context, time.Time) error { panic("broken") }},
			jobs.Job{Name: "c", When: every, Timeout: time.Second, Run: func(ctx context.Context, _ time.Time) error { <-ctx.Done(); return nil }},
		)
		for _, part := range []string{"no luck", "panic: broken", "timeout has passed"} {
			assert.Len(t, w.log.Lines(part), 3, part)
		}
		assert.EqualValues(t, 4, w.writes.Load(), "the first record, then one write for each slot")
	})
}

func TestNoRunWithoutAConfirmedClaim(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.onStore = func() error { return errors.New("refused") }
		w.lead(t, time.Minute, w.job(jobs.Every(time.Second), 0))
		assert.Empty(t, w.log.Lines("ran "))
		assert.NotEmpty(t, w.log.Lines("refused"))
	})
}

func TestNoRunAfterAFreezeBetweenClaimAndStart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.onStore = func() error { w.lost.Store(true); return nil }
		w.lead(t, 15*time.Second, w.job(jobs.Every(10*time.Second), 0))
		assert.Empty(t, w.log.Lines("ran "))
		assert.Len(t, w.log.Lines("claimed but not started"), 1)
	})
}

// The literal is the stored format, which every later release must read.
func TestStoredRecordIsReadAndUnknownJobsAreKept(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.record.Store(`{"job":{"schedule":"every 10s","slot":"1999-12-31T23:00:00Z"},"other":{"schedule":"@daily UTC","slot":"1999-01-01T00:00:00Z"}}`)
		w.lead(t, time.Second, w.job(jobs.Every(10*time.Second), 0))
		assert.Equal(t, []string{"ran 01 00:00:00 at 00:00:00"}, w.log.Lines("ran "))
		assert.JSONEq(t, `{"job":{"schedule":"every 10s","slot":"2000-01-01T00:00:00Z"},"other":{"schedule":"@daily UTC","slot":"1999-01-01T00:00:00Z"}}`, w.Record())
	})
}

func TestBadRecordIsReportedAndKept(t *testing.T) {
	for record, want := range map[string]string{
		`{"job":{"schedule":"every 10s","slot":"2000-01-01T01:00:00Z"}}`: "from the future",
		`{"job":`: "mended or removed",
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.record.Store(record)
			time.AfterFunc(61*time.Second, func() {
				assert.Empty(t, w.log.Lines("ran "))
				assert.Equal(t, record, w.Record())
				w.record.Store("")
			})
			w.lead(t, 75*time.Second, w.job(jobs.Every(10*time.Second), 0))
			assert.NotEmpty(t, w.log.Lines(want))
			assert.Equal(t, []string{"ran 01 00:01:10 at 00:01:10"}, w.log.Lines("ran "))
		})
	}
}

func TestEveryInstanceJobNeedsNoLeader(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		job := w.job(jobs.Every(100*time.Millisecond), 0)
		job.EveryInstance = true
		scheduler, err := jobs.New(jobs.Options{Log: w.log.Logger()}, job)
		require.NoError(t, err)
		testkit.Background(t, func(ctx context.Context) { scheduler.Run(ctx, ctx) })
		pass(time.Second)
		assert.Len(t, w.log.Lines("ran "), 10)
		assert.False(t, scheduler.NeedsLeader())
	})
}

func TestBadJobsAreRefused(t *testing.T) {
	job := func(when jobs.Schedule) jobs.Job { return new(world).job(when, 0) }
	many := make([]jobs.Job, 3000)
	for i := range many {
		many[i] = job(jobs.Every(time.Second))
		many[i].Name = strconv.Itoa(i)
	}
	for want, list := range map[string][]jobs.Job{
		"needs a Name, a When and a Run": {{Name: "job"}},
		"another job has that name":      {job(jobs.Every(time.Hour)), job(jobs.Every(time.Hour))},
		"must be positive":               {job(jobs.Every(0))},
		"at least 1s apart":              {job(jobs.Every(time.Millisecond))},
		"expected exactly 5 fields":      {job(jobs.Cron("* * * * * *", ""))},
		"unknown time zone Mars/Base":    {job(jobs.Cron("@daily", "Mars/Base"))},
		"no such date":                   {job(jobs.Cron("0 0 30 2 *", ""))},
		"zone as the second argument":    {job(jobs.Cron("TZ=UTC", ""))},
		"over the limit of 131072":       many,
	} {
		_, err := jobs.New(jobs.Options{}, list...)
		assert.ErrorContains(t, err, want)
	}
}
