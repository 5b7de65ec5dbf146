package jobs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/leader"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var pass = testkit.Pass

// A world is a record that outlives its leaders. Fake time begins at midnight UTC on 1 January 2000.
type world struct {
	leader.Local
	t        *testing.T
	operator leader.Term // through which a test edits the notes
	log      testkit.Journal
	writes   atomic.Int32
	onSwap   atomic.Value // a func() error, called before each write
	skew     atomic.Int64
	settings jobs.Settings
	problems sync.Map
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, Local: leader.Local{Identity: "pod"}}
		stop := testkit.Background(t, func(ctx context.Context) {
			_ = w.Run(ctx, func(_ context.Context, term leader.Term) { w.operator = term })
		})
		stop()
		test(t, w)
	})
}

// annotate sets one note, as kubectl annotate does on a Lease.
func (w *world) annotate(name, value string) {
	for {
		old, _ := w.Notes()
		next := maps.Clone(old)
		next[name] = value
		if w.operator.Swap(w.t.Context(), old, next) == nil {
			return
		}
	}
}

// job notes each start. Its run takes the given time, or returns nil sooner if its context ends.
func (w *world) job(when jobs.Schedule, takes time.Duration) jobs.Job {
	return jobs.Job{Name: "job", When: when, Run: func(ctx context.Context, slot time.Time) error {
		w.log.Add(fmt.Sprintf("ran %s #%d at %s", slot.Format("02 15:04:05.999999"), jobs.Attempt(ctx), time.Now().UTC().Format("15:04:05.999")))
		select {
		case <-time.After(takes):
		case <-ctx.Done():
		}
		return nil
	}}
}

// then has a job end as fn does.
func then(job jobs.Job, fn func(context.Context) error) jobs.Job {
	first := job.Run
	job.Run = func(ctx context.Context, slot time.Time) error {
		_ = first(ctx, slot)
		return fn(ctx)
	}
	return job
}

func (w *world) runs() []string { return w.log.Lines("ran ") }

func (w *world) note(name string) string {
	notes, _ := w.Notes()
	return notes[name]
}

// entry is what the record holds for the job named "job".
func (w *world) entry() (e struct{ State, Reason, Pod, LastSuccess, LastFailure string }) {
	var all map[string]json.RawMessage
	require.NoError(w.t, json.Unmarshal([]byte(w.note(jobs.RecordNote)), &all))
	require.NoError(w.t, json.Unmarshal(all["job"], &e))
	return e
}

func (w *world) problem() (text string) {
	for _, problem := range w.problems.Range {
		if problem != nil {
			text += fmt.Sprintln(problem)
		}
	}
	return text
}

func (w *world) scheduler(election leader.Election, list ...jobs.Job) *jobs.Scheduler {
	scheduler, err := jobs.New(jobs.Options{
		Log: w.log.Logger(), Election: election,
		Now:    func() time.Time { return time.Now().Add(time.Duration(w.skew.Load())) },
		OnRun:  func(r jobs.Result) { w.log.Add(fmt.Sprintf("result #%d %v", r.Attempt, r.Err)) },
		Report: func(part string, problem error) { w.problems.Store(part, problem) },
	}, list...)
	require.NoError(w.t, err)
	scheduler.Configure(w.settings)
	return scheduler
}

// A term is one spell of a scheduler as the leader.
type term struct {
	leader.Term
	world             *world
	scheduler         *jobs.Scheduler
	held              context.Context
	signal, cut, lose func()
	over              chan struct{}
}

func (m *term) Context() context.Context { return m.held }
func (m *term) Held() bool               { return m.held.Err() == nil }

func (m *term) Swap(ctx context.Context, old, next leader.Notes) error {
	if onSwap, set := m.world.onSwap.Load().(func() error); set {
		if err := onSwap(); err != nil {
			return err
		}
	}
	m.world.writes.Add(1)
	return m.Term.Swap(ctx, old, next)
}

// start makes a new process the leader.
func (w *world) start(list ...jobs.Job) *term { return w.elect(w.scheduler(w, list...)) }

func (w *world) elect(scheduler *jobs.Scheduler) *term {
	m := &term{world: w, scheduler: scheduler, over: make(chan struct{})}
	var ctx, runs context.Context
	m.held, m.lose = context.WithCancel(w.t.Context())
	ctx, m.signal = context.WithCancel(m.held)
	runs, m.cut = context.WithCancel(m.held)
	go func() {
		defer close(m.over)
		_ = w.Run(ctx, func(ctx context.Context, inner leader.Term) {
			m.Term = inner
			scheduler.Lead(ctx, runs, m)
		})
	}()
	w.t.Cleanup(m.crash)
	synctest.Wait()
	return m
}

// stop is an orderly stop that cuts runs after 24 s. It returns how long the handover took.
func (m *term) stop() time.Duration {
	began := time.Now()
	m.signal()
	defer time.AfterFunc(24*time.Second, m.cut).Stop()
	<-m.over
	return time.Since(began)
}

// crash ends the term with no chance to write.
func (m *term) crash() {
	m.lose()
	<-m.over
}

// lead is one process's term, which is asked to stop after the given time.
func (w *world) lead(length time.Duration, list ...jobs.Job) {
	m := w.start(list...)
	pass(length)
	m.stop()
}
