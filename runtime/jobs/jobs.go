package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

// Job is a function and its schedule. It never overlaps itself, and missed slots collapse into one run.
type Job struct {
	// Name is the job's key in the record, so a job that is renamed starts anew.
	Name string
	When Schedule
	// Run gets its slot, which is the same in every attempt and so serves as an idempotency key. An error or a panic
	// fails the attempt. Once ctx has ended, the attempt counts as cut short, whatever Run returns.
	Run func(ctx context.Context, slot time.Time) error

	// Timeout fails an attempt that takes longer. Zero is no limit.
	Timeout time.Duration
	// Retries is how often a failed slot is tried again: after 10 s, and then twice as long each time, up to 6 min.
	Retries int
	// StartingDeadline is how late an attempt may start before it is recorded as missed. Zero is no limit.
	StartingDeadline time.Duration
	// AtMostOnce records an interrupted run as failed. By default the next leader starts its slot again.
	AtMostOnce bool
	// EveryInstance runs the job on every replica, with no record. By default only the leader runs it.
	EveryInstance bool
}

// Result describes an attempt that has ended, or a slot that was given up.
type Result struct {
	Job      string
	Slot     time.Time
	Duration time.Duration
	Err      error
	Attempt  int // 0 when a slot was given up, and nothing ran
}

// ErrInterrupted is in the Result of an attempt that a stop or a lost Lease cut short.
var ErrInterrupted = errors.New("the run was interrupted")

// checkAll returns every problem with the jobs.
func checkAll(jobs []Job) error {
	var problems []error
	names := map[string]bool{}
	smallest := record{} // as it is before any run
	for _, job := range jobs {
		if err := job.check(names[job.Name]); err != nil {
			problems = append(problems, fmt.Errorf("job %q: %w", job.Name, err))
		}
		names[job.Name] = true
		if !job.EveryInstance {
			smallest[job.Name] = entry{Schedule: job.When.text, Slot: time.Unix(0, 1).UTC()}
		}
	}
	if size := len(smallest.String()); size > recordBudget {
		problems = append(problems, fmt.Errorf("the record of %d leader-only jobs takes %d bytes, over the limit of %d", len(smallest), size, recordBudget))
	}
	return errors.Join(problems...)
}

func (j Job) check(taken bool) error {
	switch {
	case j.When.err != nil:
		return j.When.err
	case j.Name == "" || !utf8.ValidString(j.Name) || j.Run == nil || j.When.text == "":
		return errors.New("it needs a Name, a When and a Run")
	case taken:
		return errors.New("another job has that name")
	case j.Timeout < 0 || j.Retries < 0 || j.StartingDeadline < 0:
		return errors.New("its Timeout, Retries or StartingDeadline is negative")
	case j.AtMostOnce && j.Retries > 0:
		return errors.New("it cannot have both AtMostOnce and Retries")
	}
	return j.allows(j.When)
}

// allows returns why the job cannot run on that schedule, if it cannot.
func (j Job) allows(when Schedule) error {
	if when.err == nil && !j.EveryInstance && when.cron == nil && when.interval < time.Second {
		return errors.New("leader-only runs must be at least 1s apart, since each writes to the Lease")
	}
	return when.err
}
