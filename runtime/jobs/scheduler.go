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

	"github.com/xihan-app/xihan-app/runtime/internal/inflight"
	"github.com/xihan-app/xihan-app/runtime/leader"
)

// Options are all optional.
type Options struct {
	Log      *slog.Logger
	Election leader.Election                  // the one whose terms Lead gets; through it a follower sees the record
	OnRun    func(Result)                     // gets each result, on a goroutine of its own
	Report   func(part string, problem error) // gets each part's problem, or nil; by default problems are logged
	Now      func() time.Time                 // the wall clock
}

// Scheduler runs a fixed set of jobs. An xihan.App has one of its own, so this is for programs without an App.
type Scheduler struct {
	options              Options
	local                leader.Local // keeps the record of the jobs for every instance
	onLeader, everywhere group
	reporting            inflight.Set[Result] // the calls of OnRun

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
	Job string
	// These describe its latest slot, and are empty until it has had one.
	State string // running, interrupted, retrying, succeeded, failed or missed
	Slot  time.Time
	Pod   string // of the latest attempt; empty for a job on every instance

	Running, Suspended bool
	LastSuccess        time.Time // when a run last ended well, which is not its slot: see Since
	LastFailure        time.Time // when a slot was last given up, with no attempt left
}

// New checks the jobs.
func New(options Options, jobs ...Job) (*Scheduler, error) {
	if err := checkAll(jobs); err != nil {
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
	s := &Scheduler{options: options}
	s.onLeader.wake = make(chan struct{}, 1)
	s.everywhere.wake = make(chan struct{}, 1)
	for _, job := range jobs {
		g := &s.onLeader
		if job.EveryInstance {
			g = &s.everywhere
		}
		g.tasks = append(g.tasks, &task{Job: job, when: job.When, group: g})
	}
	return s, nil
}

// Run starts the jobs for every instance until ctx ends, and returns when their runs and the calls of OnRun have.
// The runs get the context runs, so they can outlast ctx.
func (s *Scheduler) Run(ctx, runs context.Context) {
	_ = s.local.Run(ctx, func(ctx context.Context, term leader.Term) { // it cannot fail
		l := &loop{Scheduler: s, group: &s.everywhere, election: &s.local, term: term, part: "jobs on every instance"}
		l.run(ctx, runs)
	})
	s.Flush(context.Background())
}

// Lead is Run for the leader-only jobs. When ctx ends, it goes on until the runs that were under way have ended and
// are recorded. The caller ends both contexts when the term is lost, and keeps the term until Lead returns.
func (s *Scheduler) Lead(ctx, runs context.Context, term leader.Term) {
	l := &loop{Scheduler: s, group: &s.onLeader, election: s.options.Election, term: term, part: "jobs", shared: true}
	l.run(ctx, runs)
}

// Flush waits until the calls of OnRun have returned, or ctx ends. Lead does not, since it keeps a successor waiting.
func (s *Scheduler) Flush(ctx context.Context) { s.reporting.Wait(ctx) }

// Configure replaces the settings. It ignores those that Settings.Check refuses.
func (s *Scheduler) Configure(settings Settings) {
	folded := Settings{}
	for name, setting := range settings {
		folded[strings.ToLower(name)] = setting
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.allTasks() {
		setting := folded[strings.ToLower(t.Name)]
		when := setting.over(t.When)
		if t.allows(when) == nil {
			t.when = when
			t.suspend = setting.Suspend
			t.group.poke()
		}
	}
}

// RunNow runs a job once any run under way has ended, and returns that attempt's error. It gets a slot of its own,
// unless one waits for a retry. For a leader-only job it waits until this process leads.
func (s *Scheduler) RunNow(ctx context.Context, name string) error {
	t := find(s.allTasks(), name)
	if t == nil {
		return fmt.Errorf("no job is named %q", name)
	}
	result := make(chan error, 1)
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
		notes, _ := election.Notes()
		stored, _ := parseRecord(notes[RecordNote]) // the leader reports a bad one
		for _, t := range tasks {
			e := stored[t.Name]
			list = append(list, Status{
				Job: t.Name, State: string(e.State), Slot: e.Run, Pod: e.Pod,
				Running: e.State == running, Suspended: e.Suspended, LastSuccess: e.LastSuccess, LastFailure: e.LastFailure,
			})
		}
	}
	add(s.onLeader.tasks, s.options.Election)
	add(s.everywhere.tasks, &s.local)
	return list
}

func (s *Scheduler) allTasks() []*task { return slices.Concat(s.onLeader.tasks, s.everywhere.tasks) }

// find returns the task of that name, or else the first that has it in another letter case, or nil.
func find(tasks []*task, name string) (found *task) {
	for _, t := range tasks {
		if t.Name == name {
			return t
		}
		if found == nil && strings.EqualFold(t.Name, name) {
			found = t
		}
	}
	return found
}

// update changes a task's state, and has its loop look again.
func (s *Scheduler) update(t *task, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	t.group.poke()
}

// poke has the group's loop look again.
func (g *group) poke() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}
