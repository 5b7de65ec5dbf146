package jobs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // an image may have no zone files

	"github.com/robfig/cron/v3"
)

// Schedule is a series of instants, called slots, that every replica computes alike. A bad one fails in New.
type Schedule struct {
	text     string // in the record: a change of it is a change of schedule
	spec     string // text without the zone
	interval time.Duration
	cron     *cron.SpecSchedule
	zone     *time.Location
	err      error
}

// Every has a slot at each multiple of interval since the Unix epoch.
func Every(interval time.Duration) Schedule {
	text := "every " + interval.String()
	s := Schedule{text: text, spec: text, interval: interval, zone: time.UTC}
	if interval <= 0 {
		s.err = fmt.Errorf("the interval must be positive, not %s", interval)
	}
	return s
}

// Cron takes the five fields of a Kubernetes CronJob, or a word such as @daily, and an IANA zone ("" is UTC).
//
// When the clocks change, a job with set hours runs once: at the first of two repeated times, and at the jump
// for a skipped one. A job for every hour follows real time.
//
// A step that is larger than its field, such as */90 for minutes, is refused: cron would run that hourly.
func Cron(spec, zone string) Schedule {
	s := parseCron(spec, zone)
	if s.err == nil {
		s.err = checkSteps(s.spec)
	}
	if s.err != nil {
		s.err = fmt.Errorf("cron %q in zone %q: %w", s.spec, zone, s.err)
	}
	return s
}

// parseCron takes all that any release has stored.
func parseCron(spec, zone string) Schedule {
	spec = strings.Join(strings.Fields(spec), " ")
	if strings.Contains(spec, "TZ=") || strings.HasPrefix(spec, "@every") {
		return Schedule{spec: spec, err: errors.New("give a zone as the second argument or the setting Zone, and an interval to jobs.Every")}
	}
	location, err := loadZone(zone)
	if err != nil {
		return Schedule{spec: spec, err: err}
	}
	parsed, err := cron.ParseStandard(spec)
	if err != nil {
		return Schedule{spec: spec, err: err}
	}
	if parsed.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Schedule{spec: spec, err: errors.New("no such date")}
	}
	fields, _ := parsed.(*cron.SpecSchedule) // only @every gives another type
	return Schedule{text: spec + " " + location.String(), spec: spec, cron: fields, zone: location}
}

// checkSteps takes a line that the parser has accepted. A step starts anew in each hour, day, month, year or week.
func checkSteps(spec string) error {
	sizes := []int{60, 24, 31, 12, 7}
	for i, field := range strings.Fields(spec) {
		for part := range strings.SplitSeq(field, ",") {
			_, text, _ := strings.Cut(part, "/")
			if step, _ := strconv.Atoi(text); step > sizes[i] {
				return fmt.Errorf("the field %s has only %d values, so it cannot step by %d: "+
					`for such an interval use jobs.Every, or a setting like "every 90m"`, field, sizes[i], step)
			}
		}
	}
	return nil
}

// parseSchedule reads a cron line or an interval. An interval is the same in every zone.
func parseSchedule(spec, zone string) Schedule {
	words := strings.Fields(strings.ToLower(spec))
	if len(words) == 0 || strings.TrimPrefix(words[0], "@") != "every" {
		return Cron(spec, zone)
	}
	interval, err := time.ParseDuration(strings.Join(words[1:], ""))
	if err == nil {
		_, err = loadZone(zone)
	}
	if err != nil {
		return Schedule{err: fmt.Errorf("schedule %q: %w", spec, err)}
	}
	return Every(interval)
}

// storedSchedule is the reverse of String.
func storedSchedule(text string) Schedule {
	if i := strings.LastIndex(text, " "); i >= 0 && !strings.HasPrefix(text, "every ") {
		return parseCron(text[:i], text[i+1:])
	}
	return parseSchedule(text, "")
}

func loadZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "Local") || name == "localtime" {
		return nil, errors.New("the local zone may differ from Pod to Pod: name one, such as Europe/Paris")
	}
	return time.LoadLocation(name)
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
		jump := offset(from) - before // by how much the clocks changed at start
		next := nextAt(offset(from))
		switch {
		case next.IsZero():
			after = after.AddDate(4, 0, 0) // the parser looks five years ahead, and 29 February can be eight
		case setHours && jump > 0 && start.After(after) && nextAt(before).Before(start.Add(jump)):
			return start // the jump skipped a slot
		case setHours && jump < 0 && next.Before(start.Add(-jump)):
			after = next // this time of day came once already, before the jump
		case end.IsZero() || next.Before(end):
			return next
		default:
			after = end.Add(-time.Nanosecond)
		}
	}
}

// latest returns the last slot in (after, now]. It halves the range, so a long outage costs little.
func (s Schedule) latest(after, now time.Time) (slot time.Time, due bool) {
	if !after.Before(now) {
		return slot, false
	}
	slot = s.Next(later(after, time.Unix(0, 0)))
	if slot.IsZero() || slot.After(now) {
		return slot, false
	}
	for !s.Next(slot).After(now) {
		middle := slot.Add(now.Sub(slot) / 2)
		if next := s.Next(middle); next.After(now) {
			now = middle
		} else {
			slot = next
		}
	}
	return slot, true
}

// has reports whether an instant is one of the slots.
func (s Schedule) has(slot time.Time) bool { return s.Next(slot.Add(-time.Nanosecond)).Equal(slot) }

// shares reports whether other also has the last slot in (after, now].
func (s Schedule) shares(other Schedule, after, now time.Time) bool {
	slot, due := s.latest(after, now)
	return due && other.has(slot)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
