package jobs

import (
	"errors"
	"fmt"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/backoff"
)

// This file holds the scheduler's decisions about one entry, free of I/O.

const (
	// maxCrashes is how many attempts at a slot may end without a word before it is given up.
	maxCrashes = 3
)

// retryBackoff is that of a Kubernetes Job.
var retryBackoff = backoff.Policy{First: 10 * time.Second, Limit: 6 * time.Minute}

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
	if e.Schedule == when.text && !e.Slot.IsZero() {
		return
	}
	old := storedSchedule(e.Schedule)
	if owed := !e.Slot.IsZero() && (old.shares(when, e.Slot, now) || when.shares(old, e.Slot, now)); !owed {
		e.Slot = later(e.Slot, now.UTC()) // never backwards, or a slow clock would repeat a slot
	}
	e.Schedule = when.text
}

// request queues a run under a slot of its own. Requests that wait collapse into one.
func (e *entry) request(when Schedule, now time.Time) {
	if !e.Requested.IsZero() {
		return
	}
	if e.Requested = stamp(now); e.Manual {
		e.Requested = later(e.Requested, e.Run.Add(time.Millisecond))
	}
	if when.has(e.Requested) {
		e.Requested = e.Requested.Add(time.Microsecond)
	}
}

// settle notes the end of the running attempt, and returns why if that gives its slot up.
func (e *entry) settle(t *task, now time.Time) (givenUp error) {
	switch o := t.outcome; {
	case e.State != running:
	case o != nil && o.attempt == e.Attempt && o.slot.Equal(e.Run):
		e.end(*o, t.Retries)
	case !t.busy: // an earlier leader's, and no earlier leader is still at work
		e.State, e.Reason = interrupted, byCrash
		e.Crashes++
	}
	switch {
	case !e.unfinished():
		return nil
	case t.AtMostOnce:
		givenUp = errNotRepeated
	case e.Crashes >= maxCrashes:
		givenUp = errCrashes
	default:
		return nil
	}
	e.giveUp(failed, now)
	return givenUp
}

func (e *entry) end(o outcome, retries int) {
	e.Reason, e.Ended = o.reason, o.ended
	switch {
	case o.reason == "":
		e.State, e.LastSuccess = succeeded, o.ended
	case o.reason == byStop:
		e.State, e.Due = interrupted, o.ended
	case e.Failures < retries:
		e.Failures++
		e.State, e.Due = retrying, o.ended.Add(retryBackoff.Wait(e.Failures))
	default:
		e.giveUp(failed, o.ended)
	}
}

func (e *entry) giveUp(as state, now time.Time) {
	e.State, e.Due, e.LastFailure = as, time.Time{}, stamp(now)
}

func (e *entry) unfinished() bool { return e.State == interrupted || e.State == retrying }

// claim decides what an idle job does next. The entry is running if an attempt is to
// start. Of two slots that wait the earlier goes first, and either takes the place of a retry.
func (e *entry) claim(t *task, now time.Time) (givenUp error) {
	late := func(due time.Time) bool {
		return t.StartingDeadline > 0 && !due.IsZero() && now.Sub(due) > t.StartingDeadline
	}
	slot, due := t.when.latest(e.Slot, now)
	slot, due = slot.UTC(), due && !e.Suspended
	resumable := e.unfinished() && (e.Manual || !e.Suspended)
	if due && late(slot) {
		if due = false; !resumable {
			e.Slot = slot
			e.begin(progress{Run: slot})
			e.giveUp(missed, now)
			return errMissed
		}
	}
	switch mustWait := resumable && e.State == interrupted || due && slot.Before(e.Requested); {
	case !e.Requested.IsZero() && !mustWait:
		e.begin(progress{Run: e.Requested, Manual: true})
		e.Requested = time.Time{}
	case due:
		e.Slot = slot
		e.begin(progress{Run: slot})
	case !resumable || e.State == retrying && e.Due.After(now):
		return nil
	case late(e.Due):
		e.giveUp(missed, now)
		return errMissed
	}
	e.State, e.Reason, e.Started, e.Ended, e.Due = running, "", stamp(now), time.Time{}, time.Time{}
	e.Attempt++
	return nil
}

// begin supersedes the latest slot. If that was waiting after an error or a crash, its failure stands.
func (e *entry) begin(next progress) {
	if e.State == retrying || e.State == interrupted && e.Reason == byCrash {
		e.LastFailure = later(e.LastFailure, later(e.Started, e.Ended))
	}
	e.progress = next
}
