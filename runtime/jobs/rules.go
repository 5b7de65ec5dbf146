package jobs

import (
	"errors"
	"fmt"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/backoff"
)

// This file holds the scheduler's decisions about one entry, free of I/O.

// maxCrashes is how many attempts at a slot may end without a word before it is given up. Nobody can tell whether
// the run killed its Pod, so the limit and the backoff are as generous as those of a Kubernetes Job.
const maxCrashes = 6

var attemptBackoff = backoff.Policy{First: 10 * time.Second, Limit: 6 * time.Minute}

// Why a slot is given up.
var (
	errNotRepeated = errors.New("its run was cut short, and it is AtMostOnce")
	errCrashes     = fmt.Errorf("its Pod died or lost the Lease in %d attempts", maxCrashes)
	errMissed      = errors.New("its StartingDeadline has passed")
)

// An outcome is how an attempt in this process ended.
type outcome struct {
	slot    time.Time
	attempt int
	reason  reason // empty for a success
	ended   time.Time
}

// follow takes up a job's schedule. A new job or schedule starts from now, since a deploy is no reason to run it,
// unless the old schedule was owed the same slot.
func (e *entry) follow(when Schedule, now time.Time) {
	isNew := e.Slot.IsZero()
	if e.Schedule == when.text && !isNew {
		return
	}
	old := storedSchedule(e.Schedule)
	isOwed := !isNew && (old.shares(when, e.Slot, now) || when.shares(old, e.Slot, now))
	if !isOwed {
		e.Slot = later(e.Slot, now.UTC()) // never backwards, or a slow clock would repeat a slot
	}
	e.Schedule = when.text
}

// request queues a run. Requests that wait collapse into one. A slot is an idempotency key, so that of a request
// differs from the previous request's and from every slot of the schedule.
func (e *entry) request(when Schedule, now time.Time) {
	if e.hasRequest() {
		return
	}
	e.Requested = stamp(now)
	if e.Manual {
		e.Requested = later(e.Requested, e.Run.Add(time.Millisecond))
	}
	if when.has(e.Requested) {
		e.Requested = e.Requested.Add(time.Microsecond)
	}
}

// settle notes the end of the running attempt, and returns why if that gives its slot up.
func (e *entry) settle(t *task, now time.Time) (givenUp error) {
	switch {
	case e.State != running:
	case t.outcome != nil && t.outcome.attempt == e.Attempt && t.outcome.slot.Equal(e.Run):
		e.end(*t.outcome, t.Retries)
	case !t.busy: // an earlier leader's, and no earlier leader is still at work
		e.crashed(now)
	}

	switch {
	case e.unfinished() && t.AtMostOnce:
		e.giveUp(failed, now)
		return errNotRepeated
	case e.unfinished() && e.Crashes >= maxCrashes:
		e.giveUp(failed, now)
		return errCrashes
	}
	return nil
}

func (e *entry) end(o outcome, retries int) {
	e.Reason = o.reason
	e.Ended = o.ended
	switch {
	case o.reason == "":
		e.State = succeeded
		e.LastSuccess = o.ended
		e.Since = later(e.Since, e.Run) // a slot that was owed may run after a request's later one
	case o.reason == byStop:
		e.State = interrupted
		e.Due = o.ended
	case e.Failures < retries:
		e.State = retrying
		e.Failures++
		e.Due = o.ended.Add(attemptBackoff.Wait(e.Failures))
	default:
		e.giveUp(failed, o.ended)
	}
}

// crashed resumes at once the first time, when the cause is most likely a node or the API server. After that it backs
// off, to outlast a bad spell, and to spare the Pods if the run is what kills them.
func (e *entry) crashed(now time.Time) {
	e.State = interrupted
	e.Reason = byCrash
	e.Crashes++
	if e.Crashes > 1 {
		e.Due = stamp(now).Add(attemptBackoff.Wait(e.Crashes - 1))
	}
}

// claim decides what an idle job does next. It leaves the entry running if an attempt is to start, and returns why
// if it gives a slot up.
func (e *entry) claim(t *task, now time.Time) (givenUp error) {
	slot, slotIsDue := t.when.latest(e.Slot, now)
	slotIsDue = slotIsDue && !e.Suspended
	slotIsLate := slotIsDue && t.tooLate(slot, now)
	slotMayStart := slotIsDue && !slotIsLate
	// A request waits for a cut run, and for a slot that came before it.
	requestIsNext := e.hasRequest() && !e.waitsToResume() && (!slotMayStart || !slot.Before(e.Requested))

	switch {
	case slotIsLate && !e.unfinished(): // an unfinished slot does not give way to one that cannot run
		e.beginScheduled(slot)
		e.giveUp(missed, now)
		return errMissed
	case requestIsNext && e.unfinished(): // a slot of its own would drop this one, so this one runs now
		e.Requested = time.Time{}
	case requestIsNext:
		e.begin(progress{Run: e.Requested, Manual: true})
		e.Requested = time.Time{}
	case slotMayStart:
		e.beginScheduled(slot)
	case !e.mayGoOn() || e.backsOff(now):
		return nil
	case e.Reason != byCrash && t.tooLate(e.Due, now): // a takeover alone may take longer than the deadline
		e.giveUp(missed, now)
		return errMissed
	default: // the unfinished slot is resumed or retried
	}
	e.startAttempt(now)
	return nil
}

func (e *entry) hasRequest() bool { return !e.Requested.IsZero() }

// unfinished reports whether the latest slot is owed another attempt.
func (e *entry) unfinished() bool { return e.State == interrupted || e.State == retrying }

// mayGoOn is unfinished, unless a suspension holds the slot back.
func (e *entry) mayGoOn() bool { return e.unfinished() && (e.Manual || !e.Suspended) }

func (e *entry) waitsToResume() bool { return e.State == interrupted && e.mayGoOn() }

// backsOff is false after a stop, even if the clock of the leader that stopped was ahead.
func (e *entry) backsOff(now time.Time) bool { return e.Reason != byStop && e.Due.After(now) }

// begin supersedes the latest slot. If that was waiting after an error or a crash, its failure stands.
func (e *entry) begin(next progress) {
	if e.unfinished() && (e.State == retrying || e.Reason == byCrash) {
		e.LastFailure = later(e.LastFailure, later(e.Started, e.Ended))
	}
	e.progress = next
}

func (e *entry) beginScheduled(slot time.Time) {
	e.Slot = slot.UTC()
	e.begin(progress{Run: e.Slot})
}

func (e *entry) startAttempt(now time.Time) {
	e.State = running
	e.Attempt++
	e.Started = stamp(now)
	e.Reason = ""
	e.Ended = time.Time{}
	e.Due = time.Time{}
}

func (e *entry) giveUp(as state, now time.Time) {
	e.State = as
	e.Due = time.Time{}
	e.LastFailure = stamp(now)
}

// tooLate reports whether an attempt that fell due at that time is past the job's StartingDeadline.
func (j Job) tooLate(due, now time.Time) bool {
	return j.StartingDeadline > 0 && !due.IsZero() && now.Sub(due) > j.StartingDeadline
}
