package jobs_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/jobs"
)

// The literals are stored formats, which every later release must read.
func TestStoredRecordOpensWhole(t *testing.T) {
	const other = `"other":{"schedule":"@daily UTC","slot":"1999-01-01T00:00:00Z"}`
	for _, c := range []struct{ name, before, after string }{{
		"the first format, whose slot is finished",
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z"}`,
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z"}`,
	}, {
		"the first format, with a slot due",
		`{"schedule":"every 1h0m0s","slot":"1999-12-31T23:00:00Z"}`,
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z","run":"2000-01-01T00:00:00Z","state":"succeeded","attempt":1,"pod":"pod",
		  "started":"2000-01-01T00:00:00Z","ended":"2000-01-01T00:00:01Z","lastSuccess":"2000-01-01T00:00:01Z","since":"2000-01-01T00:00:00Z"}`,
	}, {
		"the second format",
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z","run":"1999-12-31T23:30:00Z","manual":true,"state":"retrying","reason":"error",
		  "attempt":3,"failures":1,"crashes":1,"due":"2000-01-01T00:00:05Z","lastFailure":"1999-12-01T00:00:00Z"}`,
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z","run":"1999-12-31T23:30:00Z","manual":true,"state":"succeeded",
		  "attempt":4,"failures":1,"crashes":1,"pod":"pod","started":"2000-01-01T00:00:05Z","ended":"2000-01-01T00:00:06Z",
		  "lastSuccess":"2000-01-01T00:00:06Z","lastFailure":"1999-12-01T00:00:00Z","since":"1999-12-31T23:30:00Z"}`,
	}, {
		"the second format, with a crashed run and a request",
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z","run":"2000-01-01T00:00:00Z","state":"interrupted","reason":"crash",
		  "attempt":2,"crashes":2,"pod":"old","started":"2000-01-01T00:00:00Z","requested":"2000-01-01T00:00:00.5Z"}`,
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z","run":"2000-01-01T00:00:00.5Z","manual":true,"state":"succeeded",
		  "attempt":1,"pod":"pod","started":"2000-01-01T00:00:01Z","ended":"2000-01-01T00:00:02Z",
		  "lastSuccess":"2000-01-01T00:00:02Z","since":"2000-01-01T00:00:00.5Z"}`,
	}, {
		"the third format, which keeps since while a slot waits",
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z","run":"2000-01-01T00:00:00Z","state":"interrupted","reason":"crash",
		  "attempt":5,"crashes":5,"due":"2000-01-01T00:01:20Z","since":"1999-12-31T20:00:00Z"}`,
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z","run":"2000-01-01T00:00:00Z","state":"interrupted","reason":"crash",
		  "attempt":5,"crashes":5,"due":"2000-01-01T00:01:20Z","since":"1999-12-31T20:00:00Z"}`,
	}, {
		"a schedule that is now refused, and is owed a slot",
		`{"schedule":"*/90 * * * * UTC","slot":"1999-12-31T23:00:00Z"}`,
		`{"schedule":"every 1h0m0s","slot":"2000-01-01T00:00:00Z","run":"2000-01-01T00:00:00Z","state":"succeeded","attempt":1,"pod":"pod",
		  "started":"2000-01-01T00:00:00Z","ended":"2000-01-01T00:00:01Z","lastSuccess":"2000-01-01T00:00:01Z","since":"2000-01-01T00:00:00Z"}`,
	}} {
		t.Run(c.name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.annotate(jobs.RecordNote, `{"job":`+c.before+`,`+other+`}`)
				w.lead(time.Minute, w.job(hourly, time.Second))
				assert.JSONEq(t, `{"job":`+c.after+`,`+other+`}`, w.note(jobs.RecordNote))
			})
		})
	}
}

func TestBadRecordIsReportedAndKeptUntilItIsMended(t *testing.T) {
	for record, want := range map[string]string{
		`{"job":{"schedule":"every 10s","slot":"2000-01-01T01:00:00Z"}}`: "from the future",
		`{"job":{"schedule":"every 10s","slot":"9999-01-01T00:00:00Z"}}`: "from the future",
		`{"job":`: "mended or removed",
	} {
		t.Run(record, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.annotate(jobs.RecordNote, record)
				w.start(w.job(often, 0))
				pass(61 * time.Second)
				assert.Contains(t, w.problem(), want)
				assert.Equal(t, record, w.note(jobs.RecordNote))
				w.annotate(jobs.RecordNote, "")
				pass(10 * time.Second)
				assert.Equal(t, []string{"ran 01 00:01:10 #1 at 00:01:10"}, w.runs())
				assert.Empty(t, w.problem())
			})
		})
	}
}

func TestEditOfTheRecordIsHonoured(t *testing.T) {
	const skip = `{"job":{"schedule":"every 1h0m0s","slot":"2000-01-01T01:00:00Z"}}`
	for name, edit := range map[string]func(*world){
		"3 s before the slot": func(w *world) {
			pass(time.Hour - 3*time.Second)
			w.annotate(jobs.RecordNote, skip)
		},
		"while the claim is on its way": func(w *world) {
			w.onSwap.Store(func() error {
				w.onSwap.Store(func() error { return nil })
				w.annotate(jobs.RecordNote, skip)
				return nil
			})
			pass(time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.start(w.job(hourly, 0))
				edit(w)
				pass(90 * time.Minute)
				assert.Equal(t, []string{"ran 01 02:00:00 #1 at 02:00:00"}, w.runs())
			})
		})
	}
}

func TestJobsThatThisVersionLacksAreDropped(t *testing.T) {
	after := func(t *testing.T, count int, age time.Duration) (text string) {
		inWorld(t, func(t *testing.T, w *world) {
			stored := map[string]map[string]string{}
			for i := range count {
				stored[fmt.Sprintf("renamed-%04d", i)] = map[string]string{"schedule": "0 2 * * * UTC", "slot": time.Now().Add(-age - time.Duration(i)*time.Minute).Format(time.RFC3339)}
			}
			before, err := json.Marshal(stored)
			require.NoError(t, err)
			w.annotate(jobs.RecordNote, string(before))
			w.lead(15*time.Second, w.job(often, 0))
			assert.Len(t, w.runs(), 1)
			text = w.note(jobs.RecordNote)
		})
		return text
	}
	t.Run("once they are long unused", func(t *testing.T) {
		assert.Contains(t, after(t, 3, 366*24*time.Hour), "renamed")
		assert.NotContains(t, after(t, 3, 401*24*time.Hour), "renamed")
	})
	t.Run("oldest first, when there are too many", func(t *testing.T) {
		text := after(t, 3449, 0)
		assert.LessOrEqual(t, len(text), 128<<10)
		assert.True(t, strings.Contains(text, "renamed-1000") && !strings.Contains(text, "renamed-3000"))
	})
}

func TestAsManyJobsAsAreAllowedFitOnALeaseAndAreResumed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		list := manyJobs(1700, w.job(hourly, time.Minute))
		w.onSwap.Store(func() error {
			assert.LessOrEqual(t, len(w.note(jobs.RecordNote)), 250<<10)
			time.Sleep(10 * time.Millisecond)
			return nil
		})
		w.lead(2*time.Hour, list...)
		w.lead(2*time.Minute, list...)
		assert.Len(t, w.log.Lines("ran 01 02:00:00 #2"), len(list))
		assert.Equal(t, len(list), strings.Count(w.note(jobs.RecordNote), "succeeded"))
	})
}
