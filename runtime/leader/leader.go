// Package leader defines an election and its terms, and has the in-process election for a single instance.
// Package lease has the election for replicas.
package leader

import (
	"context"
	"sync"
	"sync/atomic"
)

// Election picks one instance to do some work.
type Election interface {
	// Run stands for election until ctx ends, and calls work once for each term that it wins.
	// A term is given up only after work has returned.
	Run(ctx context.Context, work Work) error
	Status() Status
}

// Work is what a leader does. Its context ends when the term is lost, or when Run's context ends.
type Work func(ctx context.Context, term Term)

// Term is one unbroken spell as the leader.
type Term interface {
	// Context ends when the term does. Work that may finish after a request to stop runs under it.
	Context() context.Context
	// Held reports whether the term still stands. It reads the clock, so it is right even just after a freeze.
	Held() bool
	// Record returns the text that this or an earlier term stored.
	Record() string
	// Store returns nil once every later term is sure to see record.
	Store(ctx context.Context, record string) error
}

// Status is one instance's view of an election.
type Status struct {
	Election string // KubernetesLeaderElection or InMemoryLeaderElection
	Holder   string // the leader as last seen, or empty
	Leading  bool
}

// Local is the election that its one candidate always wins. Its record lasts as long as the process.
type Local struct {
	Identity string

	leading atomic.Bool
	mu      sync.Mutex
	record  string
}

// Run leads until ctx has ended and work has returned.
func (l *Local) Run(ctx context.Context, work Work) error {
	held, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	l.leading.Store(true)
	defer l.leading.Store(false)
	work(ctx, localTerm{l, held})
	<-ctx.Done()
	return nil
}

// Status reports whether Run is running.
func (l *Local) Status() Status {
	status := Status{Election: "InMemoryLeaderElection", Leading: l.leading.Load()}
	if status.Leading {
		status.Holder = l.Identity
	}
	return status
}

type localTerm struct {
	local *Local
	ctx   context.Context
}

func (t localTerm) Context() context.Context { return t.ctx }
func (t localTerm) Held() bool               { return t.ctx.Err() == nil }

func (t localTerm) Record() string {
	t.local.mu.Lock()
	defer t.local.mu.Unlock()
	return t.local.record
}

func (t localTerm) Store(_ context.Context, record string) error {
	t.local.mu.Lock()
	defer t.local.mu.Unlock()
	t.local.record = record
	return nil
}
