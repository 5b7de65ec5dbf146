package leader

import (
	"context"
	"maps"
	"sync/atomic"

	"github.com/xihan-app/xihan-app/runtime/leader/internal/board"
)

// Local is the election that its one candidate always wins. Its notes last as long as the process.
// Its tokens count from 1, so a laptop that shares a database with a cluster cannot fence the cluster out.
type Local struct {
	Identity string // the Holder in its Status

	leading atomic.Bool
	terms   atomic.Int64
	board   board.Board
}

// Run leads until ctx has ended and work has returned.
func (l *Local) Run(ctx context.Context, work Work) error {
	ctx = WithToken(ctx, l.terms.Add(1))
	held, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	l.board.Edit(func(map[string]string) {}) // the notes have now been seen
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

// Notes implements Election.
func (l *Local) Notes() (notes Notes, changed <-chan struct{}) { return l.board.Read() }

// A localTerm is held until Run returns.
type localTerm struct {
	*Local
	ctx context.Context
}

func (t localTerm) Context() context.Context { return t.ctx }
func (t localTerm) Held() bool               { return t.ctx.Err() == nil }

func (t localTerm) Swap(_ context.Context, old, next Notes) error {
	err := ErrEdited
	t.board.Edit(func(notes map[string]string) {
		if maps.Equal(notes, old) {
			clear(notes)
			maps.Copy(notes, next)
			err = nil
		}
	})
	return err
}
