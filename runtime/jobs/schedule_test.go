package jobs_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/jobs"
)

func TestNextSlots(t *testing.T) {
	const newYork = "America/New_York"
	for name, test := range map[string]struct {
		schedule jobs.Schedule
		slots    []string // the first is where to start
	}{
		"aligned to the epoch": {jobs.Every(7 * time.Hour), []string{"1970-01-02T00:00:00Z", "1970-01-02T04:00:00Z", "1970-01-02T11:00:00Z"}},
		"skipped time":         {jobs.Cron("30 2 * * *", newYork), []string{"2027-03-13T02:30:00-05:00", "2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"}},
		"repeated time":        {jobs.Cron("30 1 * * *", newYork), []string{"2027-11-06T01:30:00-04:00", "2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"}},
		"in the repeated hour": {jobs.Cron("30 1 * * *", newYork), []string{"2027-11-07T01:10:00-05:00", "2027-11-08T01:30:00-05:00"}},
		"hourly":               {jobs.Cron("30 * * * *", newYork), []string{"2027-11-07T00:30:00-04:00", "2027-11-07T01:30:00-04:00", "2027-11-07T01:30:00-05:00"}},
		"skipped midnight":     {jobs.Cron("@daily", "America/Havana"), []string{"2027-03-13T00:00:00-05:00", "2027-03-14T01:00:00-04:00", "2027-03-15T00:00:00-04:00"}},
		"end of a leap year":   {jobs.Cron(" 0  12 * * * ", newYork), []string{"2040-12-30T12:00:00-05:00", "2040-12-31T12:00:00-05:00", "2041-01-01T12:00:00-05:00"}},
		"rare date":            {jobs.Cron("0 0 29 feb *", ""), []string{"2096-02-29T00:00:00Z", "2104-02-29T00:00:00Z"}},
	} {
		at, err := time.Parse(time.RFC3339, test.slots[0])
		require.NoError(t, err)
		for _, want := range test.slots[1:] {
			at = test.schedule.Next(at)
			assert.Equal(t, want, at.Format(time.RFC3339), name)
		}
	}
}

func TestDailyJobRunsOnceOnEveryDayOfTheYear(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, zone := range []string{"America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata", "Africa/Casablanca"} {
		location, err := time.LoadLocation(zone)
		require.NoError(t, err)
		for range 20 {
			clock := time.Date(0, 1, 1, random.IntN(4), random.IntN(60), 0, 0, time.UTC)
			schedule, at := jobs.Cron(clock.Format("4 15 * * *"), zone), time.Date(2027, 12, 31, 12, 0, 0, 0, location)
			for day := 1; day <= 366; day++ {
				at = schedule.Next(at)
				require.Equal(t, day, at.YearDay(), "%s at %s", schedule, at)
			}
		}
	}
}

func TestCronStepBeyondItsFieldIsRefused(t *testing.T) {
	check := func(spec string) error {
		_, err := jobs.New(jobs.Options{}, new(world).job(jobs.Cron(spec, ""), 0))
		return err
	}
	for _, spec := range []string{"*/90 * * * *", "*/61 * * * *", "0 */36 * * *", "0 0 */45 * *", "0 0 1 */18 *", "0 0 * * */14", "5,10-20/90 * * * *"} {
		t.Run(spec, func(t *testing.T) { assert.ErrorContains(t, check(spec), "jobs.Every") })
	}
	for _, spec := range []string{"*/60 * * * *", "*/45 */24 */31 */12 *", "0 0 * * */7", "@daily"} {
		t.Run(spec, func(t *testing.T) { assert.NoError(t, check(spec)) })
	}
}
