package jobs

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// maxSleep bounds how late a step of the wall clock is noticed, since timers do not follow it.
	maxSleep = time.Minute
	// retryInterval is the wait after a problem with the record.
	retryInterval = 5 * time.Second
	// skewAllowance is how far ahead a predecessor's clock may be before its record counts as from the future.
	skewAllowance = time.Second
)

// A loop schedules some jobs, under one term or, for those on every instance, under none.
type loop struct {
	*Scheduler
	jobs     []Job
	term     Term
	record   record
	text     string // record as the term has it
	running  map[string]bool
	finished chan ended
	runs     sync.WaitGroup
}

type ended struct {
	job  Job
	slot time.Time
}

func (s *Scheduler) loop(ctx, runs context.Context, jobs []Job, term Term) {
	if len(jobs) == 0 {
		return
	}
	l := loop{Scheduler: s, jobs: jobs, term: term, record: record{}, running: map[string]bool{}, finished: make(chan ended, len(jobs))}
	defer l.runs.Wait()
	for ctx.Err() == nil {
		wake, err := l.round(runs)
		if term != nil && runs.Err() == nil && term.Held() {
			s.options.Report(err)
		}
		if err != nil {
			wake = earlier(wake, s.options.Now().Add(retryInterval))
		}
		l.sleep(ctx, wake)
	}
	if term != nil {
		s.options.Report(nil) // the record is the next leader's concern
	}
}

// round claims all due slots in one write, starts them, and returns when the next slot is.
// A claim under way is finished and run even after a request to stop, since nobody else would run it.
func (l *loop) round(runs context.Context) (wake time.Time, problem error) {
	now := l.options.Now()
	wake = now.Add(maxSleep)
	if err := l.load(); err != nil {
		return wake, err
	}
	for len(l.finished) > 0 {
		delete(l.running, (<-l.finished).job.Name)
	}
	slots, dirty := make([]time.Time, len(l.jobs)), false
	for i, job := range l.jobs {
		if !l.running[job.Name] {
			slot, due, changed := l.record.claim(job, now)
			if dirty = dirty || changed; due {
				slots[i] = slot
			}
		}
		if last := l.record[job.Name].Slot; problem == nil && last.After(now.Add(skewAllowance)) {
			problem = fmt.Errorf("job %s waits for its record, which is from the future (%s): check the nodes' clocks", job.Name, last.Format(time.RFC3339))
		}
		wake = earlier(wake, job.When.Next(now))
	}
	if dirty {
		if err := l.store(runs); err != nil {
			return wake, err
		}
	}
	for i, slot := range slots {
		if !slot.IsZero() {
			l.start(runs, l.jobs[i], slot)
		}
	}
	return wake, problem
}

func (l *loop) load() error {
	if l.term == nil {
		return nil
	}
	if text := l.term.Record(); l.record == nil || text != l.text {
		var err error
		l.text = text
		l.record, err = parseRecord(text)
		return err
	}
	return nil
}

func (l *loop) store(ctx context.Context) error {
	if l.term == nil {
		return nil
	}
	l.text = l.record.String()
	if err := l.term.Store(ctx, l.text); err != nil {
		l.record = nil
		l.options.Log.Warn("job claim not confirmed; its slots do not run here", "error", err)
		return fmt.Errorf("store the job record: %w", err)
	}
	return nil
}

func (l *loop) start(runs context.Context, job Job, slot time.Time) {
	l.running[job.Name] = true
	l.runs.Go(func() {
		if runs.Err() == nil && (l.term == nil || l.term.Held()) {
			l.run(runs, job, slot)
		} else {
			l.options.Log.Warn("job claimed but not started; it is not repeated", "job", job.Name, "slot", slot)
		}
		l.finished <- ended{job, slot}
	})
}

// sleep returns at wake, or sooner when a run ends that has outlasted its job's next slot.
func (l *loop) sleep(ctx context.Context, wake time.Time) {
	for timer := time.After(wake.Sub(l.options.Now())); ; {
		select {
		case run := <-l.finished:
			delete(l.running, run.job.Name)
			if !run.job.When.Next(run.slot).After(l.options.Now()) {
				return
			}
		case <-timer:
			return
		case <-ctx.Done():
			return
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
