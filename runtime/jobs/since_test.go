package jobs_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/jobs"
)

// A window is what one run was given to handle.
type window struct{ since, slot time.Time }

func TestWindowsAdjoin(t *testing.T) {
	for seed := range uint64(20) {
		inWorld(t, func(t *testing.T, w *world) {
			var handled []window
			job := jobs.Job{Name: "job", When: often, Retries: int(seed % 2), Run: func(ctx context.Context, slot time.Time) error {
				assert.False(t, jobs.Since(ctx).After(slot), "seed %d", seed)
				select {
				case <-time.After(3 * time.Second):
				case <-ctx.Done():
				}
				if ctx.Err() != nil || slot.Unix()%7 == 0 {
					return errNoLuck
				}
				handled = append(handled, window{jobs.Since(ctx), slot})
				return nil
			}}
			random := rand.New(rand.NewPCG(seed, 0))
			m := w.start(job)
			for range 100 {
				// The odd millisecond keeps an event from coinciding with a run's end.
				pass(time.Duration(random.IntN(20))*time.Second + time.Millisecond)
				switch random.IntN(4) {
				case 0:
					m.stop()
					m = w.start(job)
				case 1:
					m.crash()
					m = w.start(job)
				case 2:
					w.annotate(jobs.RunNote, "job")
				case 3:
					m.scheduler.Configure(jobs.Settings{"job": {Suspend: random.IntN(2) == 0}})
				}
			}
			m.stop()

			require.Greater(t, len(handled), 30)
			var reached time.Time
			for _, next := range handled {
				if next.slot.After(reached) {
					require.True(t, next.since.Equal(reached), "seed %d: %v follows %s", seed, next, reached)
					reached = next.slot
				} else {
					require.True(t, next.since.Equal(next.slot), "seed %d: %v is handled twice", seed, next)
				}
			}
		})
	}
}

func TestSinceOfAnEarlierReleasesEntry(t *testing.T) {
	const start = `{"job":{"schedule":"every 1h0m0s","slot":"1999-12-31T23:00:00Z"`
	for name, c := range map[string]struct {
		rest string
		want time.Time
	}{
		"its slot succeeded":   {`,"run":"1999-12-31T23:00:00Z","state":"succeeded","lastSuccess":"1999-12-31T23:00:03Z"`, time.Date(1999, 12, 31, 23, 0, 0, 0, time.UTC)},
		"its slot failed":      {`,"run":"1999-12-31T23:00:00Z","state":"failed","lastSuccess":"1999-12-31T22:00:03Z"`, time.Time{}},
		"it records no result": {``, time.Time{}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				var got []time.Time
				w.annotate(jobs.RecordNote, start+c.rest+`}}`)
				w.lead(time.Minute, then(w.job(hourly, 0), func(ctx context.Context) error {
					got = append(got, jobs.Since(ctx))
					return nil
				}))
				assert.Equal(t, []time.Time{c.want}, got)
			})
		})
	}
}
