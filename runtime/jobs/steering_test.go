package jobs_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/jobs"
)

func TestRunNow(t *testing.T) {
	t.Run("runs once, under its own slot, and leaves the schedule alone", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			m := w.start(w.job(hourly, time.Second))
			pass(5 * time.Minute)
			w.annotate(jobs.RunNote, "job")
			pass(time.Minute)
			assert.Empty(t, w.note(jobs.RunNote))
			m.stop()
			w.lead(time.Hour, w.job(hourly, time.Second))
			assert.Equal(t, []string{"ran 01 00:05:00 #1 at 00:05:00", "ran 01 01:00:00 #1 at 01:00:00"}, w.runs())
		})
	})
	t.Run("waits for a run under way, even across a deploy, and never shares its slot", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			m := w.start(w.job(hourly, time.Minute))
			pass(time.Hour)
			w.annotate(jobs.RunNote, "job")
			m.stop()
			w.lead(10*time.Minute, w.job(hourly, time.Minute))
			assert.Equal(t, []string{"ran 01 01:00:00 #1 at 01:00:00", "ran 01 01:00:00 #2 at 01:00:24", "ran 01 01:00:00.000001 #1 at 01:01:24"}, w.runs())
		})
	})
	t.Run("runs a suspended job to its end", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			w.settings = jobs.Settings{"job": {Suspend: true}}
			pass(time.Second)
			w.annotate(jobs.RunNote, "job")
			w.lead(0, w.job(often, time.Minute))
			w.lead(time.Hour, w.job(often, time.Minute))
			assert.Equal(t, []string{"ran 01 00:00:01 #1 at 00:00:01", "ran 01 00:00:01 #2 at 00:00:25"}, w.runs())
		})
	})
	t.Run("brings forward a slot that waits for its retry", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			job := then(w.job(hourly, 0), func(ctx context.Context) error {
				if jobs.Attempt(ctx) < 3 {
					return errNoLuck
				}
				return nil
			})
			job.Retries = 5
			m := w.start(job)
			pass(time.Hour + time.Second)
			w.annotate(jobs.RunNote, "job")
			pass(time.Second)
			require.NoError(t, m.scheduler.RunNow(t.Context(), "job"))
			pass(10 * time.Minute)
			assert.Equal(t, []string{"ran 01 01:00:00 #1 at 01:00:00", "ran 01 01:00:00 #2 at 01:00:01", "ran 01 01:00:00 #3 at 01:00:02"}, w.runs())
			assert.Empty(t, w.entry().LastFailure)
		})
	})
	t.Run("resumes a slot that a suspension holds back", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			job := w.job(nightly, time.Minute)
			w.lead(2*time.Hour, job)
			w.settings = jobs.Settings{"job": {Suspend: true}}
			w.annotate(jobs.RunNote, "job")
			w.lead(time.Hour, job)
			assert.Equal(t, []string{"ran 01 02:00:00 #1 at 02:00:00", "ran 01 02:00:00 #2 at 02:00:24"}, w.runs())
		})
	})
	t.Run("takes the name in any letter case, and an exact match first", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			job, twin := w.job(hourly, 0), w.job(hourly, 0)
			twin.Name = "JOB"
			m := w.start(job, twin)
			for _, name := range []string{"Job", "JOB"} {
				pass(time.Second)
				w.annotate(jobs.RunNote, name)
			}
			pass(time.Second)
			assert.NoError(t, m.scheduler.RunNow(t.Context(), "joB"))
			assert.Len(t, w.log.Lines(`"job started" job=job`), 2)
			assert.Len(t, w.log.Lines(`"job started" job=JOB`), 1)
		})
	})
	t.Run("is reported and kept if it names no job", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			w.annotate(jobs.RunNote, "jbo")
			w.start(w.job(hourly, 0))
			assert.Contains(t, w.problem(), `xihan.run names no leader-only job: "jbo"`)
			assert.Equal(t, "jbo", w.note(jobs.RunNote))
		})
	})
	t.Run("gives a caller the run's error", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			m := w.start(then(w.job(hourly, 0), fail))
			pass(time.Second)
			require.ErrorIs(t, m.scheduler.RunNow(t.Context(), "job"), errNoLuck)
			require.ErrorIs(t, m.scheduler.RunNow(t.Context(), "job"), errNoLuck)
			require.ErrorContains(t, m.scheduler.RunNow(t.Context(), "jbo"), `no job is named "jbo"`)
			assert.Equal(t, []string{"ran 01 00:00:01 #1 at 00:00:01", "ran 01 00:00:01.001 #1 at 00:00:01"}, w.runs())
		})
	})
}

func TestSuspend(t *testing.T) {
	t.Run("lets a run finish, starts no other, and ends with one run for the missed slots", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			m := w.start(w.job(hourly, time.Minute))
			pass(time.Hour)
			m.scheduler.Configure(jobs.Settings{"JOB": {Suspend: true}})
			pass(210 * time.Minute)
			slot := time.Date(2000, 1, 1, 1, 0, 0, 0, time.UTC)
			assert.Equal(t, []jobs.Status{{
				Job: "job", State: "succeeded", Slot: slot, Pod: "pod", Suspended: true, LastSuccess: slot.Add(time.Minute),
			}}, m.scheduler.Status())
			m.scheduler.Configure(nil)
			pass(time.Minute)
			assert.Equal(t, []string{"ran 01 01:00:00 #1 at 01:00:00", "ran 01 04:00:00 #1 at 04:30:00"}, w.runs())
		})
	})
	t.Run("holds an interrupted run back", func(t *testing.T) {
		inWorld(t, func(t *testing.T, w *world) {
			job := w.job(nightly, time.Minute)
			w.lead(2*time.Hour, job)
			w.settings = jobs.Settings{"job": {Suspend: true}}
			w.lead(time.Hour, job)
			w.settings = nil
			w.lead(time.Hour, job)
			assert.Equal(t, []string{"ran 01 02:00:00 #1 at 02:00:00", "ran 01 02:00:00 #2 at 03:00:24"}, w.runs())
		})
	})
}

func TestReschedule(t *testing.T) {
	tokyo := jobs.Cron("0 2 * * *", "Asia/Tokyo")
	for _, c := range []struct {
		when    jobs.Schedule
		setting jobs.Setting
		first   string
	}{
		{tokyo, jobs.Setting{Schedule: "0 12 * * *"}, "ran 01 12:00:00 #1 at 03:00:00"},
		{tokyo, jobs.Setting{Zone: "Europe/Paris"}, "ran 01 02:00:00 #1 at 01:00:00"},
		{tokyo, jobs.Setting{Schedule: "every 6h"}, "ran 01 06:00:00 #1 at 06:00:00"},
		{tokyo, jobs.Setting{Schedule: " @every 1h 30m ", Zone: "UTC"}, "ran 01 01:30:00 #1 at 01:30:00"},
		{hourly, jobs.Setting{Schedule: "0 5 * * *"}, "ran 01 05:00:00 #1 at 05:00:00"},
	} {
		t.Run(fmt.Sprint(c.when, c.setting), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				m := w.start(w.job(c.when, 0))
				pass(time.Minute)
				m.scheduler.Configure(jobs.Settings{"job": c.setting})
				pass(8 * time.Hour)
				require.NotEmpty(t, w.runs())
				assert.Equal(t, c.first, w.runs()[0])
			})
		})
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	list := []jobs.Job{new(world).job(hourly, 0)}
	for want, setting := range map[string]jobs.Setting{
		"expected exactly 5 fields":   {Schedule: "0 2 * *"},
		"empty spec":                  {Schedule: " "},
		"invalid duration":            {Schedule: "every day"},
		"at least 1s apart":           {Schedule: "every 10ms"},
		"unknown time zone Mars/Base": {Zone: "Mars/Base"},
		"may differ from Pod to Pod":  {Schedule: "@daily", Zone: "Local"},
	} {
		t.Run(want, func(t *testing.T) {
			bad, unknown := jobs.Settings{"Job": setting, "next": setting}.Check(list)
			require.ErrorContains(t, bad, want)
			assert.EqualError(t, unknown, `no job is named "next"`)
		})
	}
}
