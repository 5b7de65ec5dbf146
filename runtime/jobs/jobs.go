// Package jobs runs functions on a schedule: each slot at most once, even across a change of leader.
package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// Job is a function and its schedule. It never overlaps itself, and missed slots collapse into one run.
type Job struct {
	Name string
	When Schedule
	// Run gets its slot, which is the same on every replica and so serves as an idempotency key.
	// An error or a panic is logged, and the schedule goes on.
	Run           func(ctx context.Context, slot time.Time) error
	Timeout       time.Duration // optional
	EveryInstance bool          // by default only the leader runs it
}

// Result describes a finished run.
type Result struct {
	Job      string
	Slot     time.Time
	Duration time.Duration
	Err      error
}

// Term is what the scheduler needs from a leader.Term.
type Term interface {
	Held() bool
	Record() string
	Store(ctx context.Context, record string) error
}

// Options are all optional.
type Options struct {
	Log    *slog.Logger
	OnRun  func(Result)
	Report func(error)      // gets a problem with the record, or nil; by default problems are logged
	Now    func() time.Time // the wall clock
}

// Scheduler runs a fixed set of jobs.
type Scheduler struct {
	options              Options
	onLeader, everywhere []Job
}

// New checks the jobs.
func New(options Options, jobs ...Job) (*Scheduler, error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Report == nil {
		options.Report = func(err error) {
			if err != nil {
				options.Log.Warn("jobs held up", "error", err)
			}
		}
	}
	s, names, stored := &Scheduler{options: options}, map[string]bool{}, record{}
	for _, job := range jobs {
		if err := job.check(names[job.Name]); err != nil {
			return nil, fmt.Errorf("job %q: %w", job.Name, err)
		}
		names[job.Name] = true
		if job.EveryInstance {
			s.everywhere = append(s.everywhere, job)
		} else {
			s.onLeader = append(s.onLeader, job)
			stored[job.Name] = entry{job.When.text, time.Unix(0, 1).UTC()}
		}
	}
	if size := len(stored.String()); size > maxRecordBytes {
		return nil, fmt.Errorf("the record of %d leader-only jobs takes %d bytes, over the limit of %d", len(stored), size, maxRecordBytes)
	}
	return s, nil
}

func (j Job) check(taken bool) error {
	switch {
	case j.When.err != nil:
		return j.When.err
	case j.Name == "" || !utf8.ValidString(j.Name) || j.Run == nil || j.When.text == "":
		return errors.New("it needs a Name, a When and a Run")
	case taken:
		return errors.New("another job has that name")
	case j.Timeout < 0:
		return errors.New("its Timeout is negative")
	case !j.EveryInstance && j.When.cron == nil && j.When.interval < time.Second:
		return errors.New("leader-only runs must be at least 1s apart, since each is a write to the Lease")
	}
	return nil
}

// NeedsLeader reports whether any job is leader-only.
func (s *Scheduler) NeedsLeader() bool { return len(s.onLeader) > 0 }

// Run starts the jobs for every instance until ctx ends, and returns when their runs have.
// The runs get the context runs, so they can outlast ctx.
func (s *Scheduler) Run(ctx, runs context.Context) { s.loop(ctx, runs, s.everywhere, nil) }

// Lead is Run for the leader-only jobs. The caller ends both contexts when the term is lost.
func (s *Scheduler) Lead(ctx, runs context.Context, term Term) { s.loop(ctx, runs, s.onLeader, term) }

func (s *Scheduler) run(ctx context.Context, job Job, slot time.Time) {
	log := s.options.Log.With("job", job.Name, "slot", slot)
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, job.Timeout, errors.New("the job's timeout has passed"))
		defer cancel()
	}
	// Logged as it happens, because the run may never return.
	defer context.AfterFunc(ctx, func() { log.Warn("job cut short; it is not repeated", "reason", context.Cause(ctx)) })()
	began := time.Now()
	err := guard.Call(func() error { return job.Run(ctx, slot) })
	took := time.Since(began)
	if err != nil {
		log.Error("job failed", "error", err)
	} else {
		log.Debug("job finished", "duration", took)
	}
	if s.options.OnRun != nil {
		s.options.OnRun(Result{job.Name, slot, took, err})
	}
}
