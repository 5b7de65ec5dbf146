package jobs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xihan-app/xihan-app/runtime/leader"
)

const (
	// maxSleep bounds how late a step of the wall clock is noticed, since timers do not follow it.
	maxSleep = time.Minute
	// retryInterval is the wait after a write was refused.
	retryInterval = 5 * time.Second
	// skewAllowance is how far ahead a predecessor's clock may be before its record counts as from the future.
	skewAllowance = time.Second
	// handoverGrace is how long a handover waits for the runs that began during the stop.
	handoverGrace = time.Second
)

var errHandover = errors.New("the leader is handing over")

// A loop schedules a group under one term, in rounds: read the record, decide, store it, act.
type loop struct {
	*Scheduler
	*group
	election leader.Election
	term     leader.Term
	part     string // its name in Options.Report
	shared   bool   // the record is the replicas', not this process's
	record   record
	text     string // record as the term has it
	phase    phase
	workers  sync.WaitGroup
}

// A phase is how far a stop has come.
type phase int

const (
	scheduling phase = iota
	finishing        // a stop waits for runs, and other jobs go on meanwhile
	closing          // nothing starts
)

// A plan is what one round decided.
type plan struct {
	changed  bool     // the record is to be stored
	actions  []func() // and then these are done
	busy     bool     // a run is under way
	wake     time.Time
	problems []error
}

// run returns when the term is lost, or when ctx has ended and so have the runs. It waits for every run's function.
func (l *loop) run(ctx, runs context.Context) {
	if len(l.tasks) == 0 {
		<-ctx.Done()
		return
	}
	runs, cut := context.WithCancelCause(runs)
	defer cut(nil)
	defer l.workers.Wait()
	defer l.options.Report(l.part, nil) // the record is the next leader's concern
	defer context.AfterFunc(ctx, l.poke)()
	var grace *time.Timer
	for l.term.Held() {
		notes, edited := l.term.Notes()
		p := l.decide(ctx, runs, notes)
		if l.phase == closing && l.shared && grace == nil {
			grace = time.AfterFunc(handoverGrace, func() { cut(errHandover) })
			defer grace.Stop()
		}

		err := l.store(p, notes)
		switch {
		case errors.Is(err, leader.ErrEdited): // decide again, on their version
			continue
		case err != nil && !l.term.Held():
			return
		case err != nil:
			p.problems = append(p.problems, fmt.Errorf("store the job record: %w", err))
			p.wakeBy(l.options.Now().Add(retryInterval))
		default:
			for _, act := range p.actions {
				act()
			}
		}
		l.options.Report(l.part, errors.Join(p.problems...))

		if l.phase == closing && !p.busy {
			return
		}
		select {
		case <-time.After(p.wake.Sub(l.options.Now())):
		case <-edited:
		case <-l.wake:
		}
	}
}

// decide brings l.record up to date, and returns what follows once that is stored. It starts nothing.
func (l *loop) decide(ctx, runs context.Context, notes leader.Notes) *plan {
	now := l.options.Now()
	p := &plan{wake: now.Add(maxSleep)}
	if l.record == nil || notes[RecordNote] != l.text {
		var err error
		l.text = notes[RecordNote]
		l.record, err = parseRecord(l.text)
		if err != nil {
			p.problems = append(p.problems, err)
		}
	}
	asked := l.asked(notes)
	if name, found := notes[RunNote]; found && asked == nil {
		p.problems = append(p.problems, fmt.Errorf("the annotation %s names no leader-only job: %q", RunNote, name))
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance(ctx, runs)
	for _, t := range l.tasks {
		p.busy = p.busy || t.busy
		if t.stuck {
			p.problems = append(p.problems, fmt.Errorf("job %s has not returned since its context ended, so it cannot run again", t.Name))
		}
		if l.record != nil {
			e := l.step(runs, p, t, t == asked, now)
			p.changed = p.changed || t == asked || e != l.record[t.Name]
			l.record[t.Name] = e
		}
	}
	return p
}

// asked returns the job that an operator wants to run now, or nil.
func (l *loop) asked(notes leader.Notes) *task {
	return find(l.tasks, strings.TrimSpace(notes[RunNote]))
}

// advance moves through the phases of a stop.
func (l *loop) advance(ctx, runs context.Context) {
	if l.phase == scheduling && ctx.Err() != nil {
		l.phase = finishing
		for _, t := range l.tasks {
			t.awaited = t.busy && l.shared
		}
	}
	finished := l.phase == finishing && !slices.ContainsFunc(l.tasks, func(t *task) bool { return t.awaited })
	if finished || runs.Err() != nil {
		l.phase = closing
	}
}

// step returns a job's next entry, and adds what follows from it to the plan.
func (l *loop) step(runs context.Context, p *plan, t *task, asked bool, now time.Time) entry {
	e := l.record[t.Name]
	zone := t.when.zone
	announceIfGivenUp := func(why error) {
		if why != nil {
			result := Result{Job: t.Name, Slot: e.Run.In(zone), Err: why}
			p.then(func() { l.announce(result, nil) })
		}
	}
	l.checkClock(p, t, &e, now)
	e.Suspended = t.suspend
	e.follow(t.when, now)
	announceIfGivenUp(e.settle(t, now))
	if asked || len(t.callers) > 0 {
		e.request(t.when, now)
	}
	if l.mayStart(t) {
		before := e
		announceIfGivenUp(e.claim(t, now))
		if e.State == running {
			e.Pod = l.election.Status().Holder
			claimed := e.attempt(zone)
			claimed.requested = before.hasRequest() && !e.hasRequest()
			p.then(func() { l.start(runs, t, claimed) })
		}
		if before.unfinished() && !before.Run.Equal(e.Run) {
			p.then(func() { l.options.Log.Warn("job superseded", "job", t.Name, "slot", before.Run.In(zone)) })
		}
	}
	p.wakeBy(t.when.Next(now))
	if e.backsOff(now) {
		p.wakeBy(e.Due)
	}
	return e
}

// checkClock deals with an entry from the future. A shared one is waited for, since the wrong clock may be ours.
func (l *loop) checkClock(p *plan, t *task, e *entry, now time.Time) {
	ahead := e.Slot.Sub(now)
	switch {
	case l.shared && ahead > skewAllowance && len(p.problems) == 0: // one job is enough to name
		p.problems = append(p.problems, fmt.Errorf(
			"job %s waits for its record, which is from the future (%s): check the nodes' clocks", t.Name, e.Slot.Format(time.RFC3339)))
	case !l.shared && ahead > maxSleep:
		l.options.Log.Warn("the clock went back; the job goes on from now", "job", t.Name, "slot", e.Slot)
		e.Slot = now.UTC()
	}
}

// mayStart leaves an AtMostOnce job to the next leader during a stop, which might cut a run that cannot be resumed.
func (l *loop) mayStart(t *task) bool {
	return !t.busy && (l.phase == scheduling || l.phase == finishing && !t.AtMostOnce)
}

// store writes the record, and in the same write takes away the request that it has noted.
func (l *loop) store(p *plan, notes leader.Notes) error {
	if !p.changed {
		return nil
	}
	next := leader.Notes{}
	maps.Copy(next, notes)
	if l.asked(notes) != nil {
		delete(next, RunNote)
	}
	l.text = l.record.fit(l.tasks, l.options.Now())
	next[RecordNote] = l.text
	err := l.term.Swap(l.term.Context(), notes, next)
	if err != nil {
		l.record = nil // what was decided may not be stored, so the next round reads it anew
	}
	return err
}

func (p *plan) then(action func()) { p.actions = append(p.actions, action) }

func (p *plan) wakeBy(t time.Time) {
	if t.Before(p.wake) {
		p.wake = t
	}
}
