package jobs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xihan-app/xihan-app/runtime/leader"
)

// Options are all optional.
type Options struct {
	Log      *slog.Logger
	Election leader.Election // the one whose terms Lead gets; through it a follower sees the record
	OnRun    func(Result)
	Report   func(part string, problem error) // gets each part's problem, or nil; by default problems are logged
	Now      func() time.Time                 // the wall clock
}

// Scheduler runs a fixed set of jobs.
type Scheduler struct {
	options              Options
	local                leader.Local // keeps the record of the jobs for every instance
	tasks                map[string]*task
	onLeader, everywhere group

	mu sync.Mutex // guards every task's state
}

// A group is the jobs that one loop schedules.
type group struct {
	tasks []*task
	wake  chan struct{}
}

// A task is a job and its state in this process, which outlasts a term.
type task struct {
	Job
	group   *group
	when    Schedule // Job.When under the settings
	suspend bool
	busy    bool         // its function has not returned
	stuck   bool         // and should have long ago
	awaited bool         // it was busy when a stop began
	outcome *outcome     // of its latest attempt
	callers []chan error // of RunNow
}

// Status is a job as the record has it, which is the same on every replica. A time is zero until it has happened.
type Status struct {
	Job                      string
	Running, Suspended       bool
	LastSuccess, LastFailure time.Time // a slot has failed once no attempt at it is left
}

// New checks the jobs.
func New(options Options, jobs ...Job) (*Scheduler, error) {
	if err := Check(jobs); err != nil {
		return nil, err
	}
	options.Log = cmp.Or(options.Log, slog.Default())
	options.Election = cmp.Or[leader.Election](options.Election, new(leader.Local))
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Report == nil {
		options.Report = func(part string, problem error) {
			if problem != nil {
				options.Log.Warn("jobs held up", "part", part, "error", problem)
			}
		}
	}
	s := &Scheduler{options: options, tasks: map[string]*task{}}
	s.onLeader.wake, s.everywhere.wake = make(chan struct{}, 1), make(chan struct{}, 1)
	for _, job := range jobs {
		t := &task{Job: job, when: job.When, group: &s.onLeader}
		if job.EveryInstance {
			t.group = &s.everywhere
		}
		s.tasks[job.Name], t.group.tasks = t, append(t.group.tasks, t)
	}
	return s, nil
}

// NeedsLeader reports whether any job is leader-only.
func (s *Scheduler) NeedsLeader() bool { return len(s.onLeader.tasks) > 0 }

// Run starts the jobs for every instance until ctx ends, and returns when their runs have.
// The runs get the context runs, so they can outlast ctx.
func (s *Scheduler) Run(ctx, runs context.Context) {
	_ = s.local.Run(ctx, func(ctx context.Context, term leader.Term) { // it cannot fail
		(&loop{Scheduler: s, group: &s.everywhere, term: term, part: "jobs on every instance"}).run(ctx, runs)
	})
}

// Lead is Run for the leader-only jobs. When ctx ends, it goes on until the runs that were under way have ended and
// are recorded. The caller ends both contexts when the term is lost, and keeps the term until Lead returns.
func (s *Scheduler) Lead(ctx, runs context.Context, term leader.Term) {
	(&loop{Scheduler: s, group: &s.onLeader, term: term, part: "jobs", shared: true}).run(ctx, runs)
}

// Configure replaces the settings. It ignores those that Settings.Check refuses.
func (s *Scheduler) Configure(settings Settings) {
	folded := Settings{}
	for name, setting := range settings {
		folded[strings.ToLower(name)] = setting
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tasks {
		setting := folded[strings.ToLower(t.Name)]
		if when := setting.over(t.When); t.allows(when) == nil {
			t.when, t.suspend = when, setting.Suspend
			t.group.poke()
		}
	}
}

// RunNow runs a job under a slot of its own, once any run under way has ended, and returns the first attempt's error.
// For a leader-only job it waits until this process leads.
func (s *Scheduler) RunNow(ctx context.Context, name string) error {
	t, result := s.tasks[name], make(chan error, 1)
	if t == nil {
		return fmt.Errorf("no job is named %q", name)
	}
	s.update(t, func() { t.callers = append(t.callers, result) })
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		s.update(t, func() { t.callers = slices.DeleteFunc(t.callers, func(c chan error) bool { return c == result }) })
		return context.Cause(ctx)
	}
}

// Status lists the jobs.
func (s *Scheduler) Status() (list []Status) {
	add := func(tasks []*task, election leader.Election) {
		stored := recordOf(election)
		for _, t := range tasks {
			e := stored[t.Name]
			list = append(list, Status{t.Name, e.State == running, e.Suspended, e.LastSuccess, e.LastFailure})
		}
	}
	add(s.onLeader.tasks, s.options.Election)
	add(s.everywhere.tasks, &s.local)
	return list
}

func recordOf(election leader.Election) record {
	notes, _ := election.Notes()
	stored, _ := parseRecord(notes[RecordNote]) // the leader reports a bad one
	return stored
}

// update changes a task's state, and has its loop look again.
func (s *Scheduler) update(t *task, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	t.group.poke()
}

func (g *group) poke() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}
