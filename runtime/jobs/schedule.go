package jobs

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // an image may have no zone files

	"github.com/robfig/cron/v3"
)

// Schedule is a series of instants, called slots, that every replica computes alike. A bad one fails in New.
type Schedule struct {
	text     string // in the record: a change of it is a change of schedule
	interval time.Duration
	cron     *cron.SpecSchedule
	zone     *time.Location
	err      error
}

// Every has a slot at each multiple of interval since the Unix epoch.
func Every(interval time.Duration) Schedule {
	s := Schedule{text: "every " + interval.String(), interval: interval}
	if interval <= 0 {
		s.err = fmt.Errorf("the interval must be positive, not %s", interval)
	}
	return s
}

// Cron takes the five fields of a Kubernetes CronJob, or a word such as @daily, and an IANA zone ("" is UTC).
//
// When the clocks change, a job with set hours runs once: at the first of two repeated times, and at the jump
// for a skipped one. A job for every hour follows real time.
func Cron(spec, zone string) Schedule {
	spec = strings.Join(strings.Fields(spec), " ")
	s := Schedule{}
	if s.err = s.parse(spec, zone); s.err != nil {
		s.err = fmt.Errorf("cron %q in zone %q: %w", spec, zone, s.err)
		return s
	}
	s.text = spec + " " + s.zone.String()
	return s
}

func (s *Schedule) parse(spec, zone string) (err error) {
	if strings.Contains(spec, "TZ=") || strings.HasPrefix(spec, "@every") {
		return errors.New("give a zone as the second argument, and an interval to jobs.Every")
	}
	if s.zone, err = time.LoadLocation(zone); err != nil {
		return err
	}
	parsed, err := cron.ParseStandard(spec)
	if err != nil {
		return err
	}
	if s.cron, _ = parsed.(*cron.SpecSchedule); s.cron.Next(time.Unix(0, 0).UTC()).IsZero() {
		return errors.New("no such date")
	}
	return nil
}

// String describes the schedule.
func (s Schedule) String() string { return s.text }

// Next returns the first slot after t, or the zero time if the schedule is bad.
func (s Schedule) Next(t time.Time) time.Time {
	switch {
	case s.err != nil || s.text == "":
		return time.Time{}
	case s.cron == nil:
		return time.Unix(0, (t.UnixNano()/int64(s.interval)+1)*int64(s.interval)).UTC()
	default:
		return s.nextCron(t).In(s.zone)
	}
}

// nextCron asks the parser about one stretch of constant UTC offset at a time, since it mishandles the changes.
func (s Schedule) nextCron(after time.Time) time.Time {
	const allHours = 1<<24 - 1
	setHours := s.cron.Hour&allHours != allHours
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(s.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	nextAt := func(offset time.Duration) time.Time {
		return s.cron.Next(after.In(time.FixedZone("", int(offset.Seconds()))))
	}
	for {
		from := after.Add(time.Nanosecond)
		start, end := from.In(s.zone).ZoneBounds()
		if !end.IsZero() && !end.After(from) {
			end = from.Add(24 * time.Hour) // ZoneBounds ends a leap year one day early
		}
		before := offset(start.Add(-time.Second))
		jump, next := offset(from)-before, nextAt(offset(from))
		switch {
		case next.IsZero():
			after = after.AddDate(4, 0, 0) // the parser looks five years ahead, and 29 February can be eight
		case setHours && jump > 0 && start.After(after) && nextAt(before).Before(start.Add(jump)):
			return start // skipped
		case setHours && jump < 0 && next.Before(start.Add(-jump)):
			after = next // repeated
		case end.IsZero() || next.Before(end):
			return next
		default:
			after = end.Add(-time.Nanosecond)
		}
	}
}

// latest returns the last slot in (after, now]. It halves the range, so a long outage costs little.
func (s Schedule) latest(after, now time.Time) (slot time.Time, due bool) {
	if slot = s.Next(after); slot.After(now) {
		return slot, false
	}
	for !s.Next(slot).After(now) {
		middle := slot.Add(now.Sub(slot) / 2)
		if later := s.Next(middle); later.After(now) {
			now = middle
		} else {
			slot = later
		}
	}
	return slot, true
}
