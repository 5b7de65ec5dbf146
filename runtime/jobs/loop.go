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
	term    leader.Term
	part    string
	shared  bool // the record is the replicas', not this process's
	record  record
	text    string // record as the term has it
	phase   phase
	workers sync.WaitGroup
}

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

func (l *loop) run(ctx, runs context.Context) {
	if len(l.group.tasks) == 0 {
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
		switch err := l.store(p, notes); {
		case errors.Is(err, leader.ErrEdited):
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

func (l *loop) decide(ctx, runs context.Context, notes leader.Notes) *plan {
	now := l.options.Now()
	p := &plan{wake: now.Add(maxSleep)}
	if text := notes[RecordNote]; l.record == nil || text != l.text {
		var err error
		l.text = text
		if l.record, err = parseRecord(text); err != nil {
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
	for _, t := range l.group.tasks {
		if p.busy = p.busy || t.busy; t.stuck {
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
	if t := l.Scheduler.tasks[strings.TrimSpace(notes[RunNote])]; t != nil && t.group == l.group {
		return t
	}
	return nil
}

// advance moves through the phases of a stop.
func (l *loop) advance(ctx, runs context.Context) {
	if l.phase == scheduling && ctx.Err() != nil {
		l.phase = finishing
		for _, t := range l.group.tasks {
			t.awaited = t.busy && l.shared
		}
	}
	if runs.Err() != nil || l.phase == finishing && !slices.ContainsFunc(l.group.tasks, func(t *task) bool { return t.awaited }) {
		l.phase = closing
	}
}

// step returns a job's next entry, and adds what follows from it to the plan.
func (l *loop) step(runs context.Context, p *plan, t *task, asked bool, now time.Time) entry {
	e, zone := l.record[t.Name], t.when.zone
	giveUp := func(why error) {
		if result := (Result{Job: t.Name, Slot: e.Run.In(zone), Err: why}); why != nil {
			p.actions = append(p.actions, func() { l.workers.Go(func() { l.announce(result) }) })
		}
	}
	if l.shared {
		if e.Slot.After(now.Add(skewAllowance)) && len(p.problems) == 0 {
			p.problems = append(p.problems, fmt.Errorf("job %s waits for its record, which is from the future (%s): check the nodes' clocks", t.Name, e.Slot.Format(time.RFC3339)))
		}
	} else if e.Slot.After(now.Add(maxSleep)) {
		l.options.Log.Warn("the clock went back; the job goes on from now", "job", t.Name, "slot", e.Slot)
		e.Slot = now.UTC()
	}
	e.Suspended = t.suspend
	e.follow(t.when, now)
	giveUp(e.settle(t, now))
	if asked || len(t.callers) > 0 {
		e.request(t.when, now)
	}
	// A stop might cut a run that it began, so one that cannot be resumed is left to the next leader.
	if mayStart := l.phase == scheduling || l.phase == finishing && !t.AtMostOnce; mayStart && !t.busy {
		before := e
		if giveUp(e.claim(t, now)); e.State == running {
			e.Pod = l.options.Election.Status().Holder
			claimed := e.progress
			p.actions = append(p.actions, func() { l.start(runs, t, claimed, zone) })
		}
		if before.unfinished() && !before.Run.Equal(e.Run) {
			p.actions = append(p.actions, func() { l.options.Log.Warn("job superseded", "job", t.Name, "slot", before.Run.In(zone)) })
		}
	}
	p.wakeBy(t.when.Next(now))
	if e.State == retrying && e.Due.After(now) {
		p.wakeBy(e.Due)
	}
	return e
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
	l.text = l.record.fit(l.Scheduler.tasks, l.options.Now())
	next[RecordNote] = l.text
	err := l.term.Swap(l.term.Context(), notes, next)
	if err != nil {
		l.record = nil
	}
	return err
}

func (p *plan) wakeBy(t time.Time) {
	if t.Before(p.wake) {
		p.wake = t
	}
}
