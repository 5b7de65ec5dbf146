package lease

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"github.com/xihan-app/xihan-app/runtime/leader"
)

// Why a term ends.
var (
	errExpired  = errors.New("the Lease was not renewed in time")
	errForeign  = errors.New("the Lease was overwritten or deleted")
	errFinished = errors.New("the leader's work has returned")
)

// A term is a leader.Term. One goroutine, keep, makes all its writes until the release.
type term struct {
	*campaign
	ctx     context.Context
	end     context.CancelCauseFunc
	expiry  *time.Timer
	renewed atomic.Pointer[time.Time] // when the last write that is known to have landed was sent
	swaps   chan *swap

	// These belong to keep.
	lease      *lease    // the latest known version
	unanswered []write   // sent against that version's spec; at most one of them can land
	pending    *swap     // the one that keep has taken up
	swapped    time.Time // when the last one was stored
	failing    bool      // the last write failed
	retryAt    time.Time // no write is sent before this
}

// A swap asks keep to change the notes with its next renewal.
type swap struct {
	ctx       context.Context
	old, next leader.Notes
	done      chan error
}

func newSwap(ctx context.Context, old, next leader.Notes) *swap {
	return &swap{ctx: ctx, old: maps.Clone(old), next: maps.Clone(next), done: make(chan error, 1)}
}

// newTerm begins the term that stored shows, whose winning write was sent at the given time.
func newTerm(ctx context.Context, c *campaign, stored *lease, sent time.Time) *term {
	t := &term{campaign: c, lease: stored, swaps: make(chan *swap)}
	// The term outlasts a request to stop, so that work can finish under it.
	t.ctx, t.end = context.WithCancelCause(leader.WithToken(context.WithoutCancel(ctx), stored.version()))
	t.renewed.Store(&sent)
	t.expiry = time.AfterFunc(t.until(t.timing.holdFor()), func() { t.end(errExpired) })
	return t
}

// until returns how long it is until the last renewal has that age.
func (t *term) until(age time.Duration) time.Duration { return time.Until(t.renewed.Load().Add(age)) }

// Context implements leader.Term.
func (t *term) Context() context.Context { return t.ctx }

// Held implements leader.Term.
func (t *term) Held() bool {
	if t.until(t.timing.holdFor()) <= 0 {
		t.end(errExpired) // after a freeze, the timer may not have run yet
	}
	return t.ctx.Err() == nil
}

// Swap implements leader.Term.
func (t *term) Swap(ctx context.Context, old, next leader.Notes) error {
	asked := newSwap(ctx, old, next)
	for swaps := t.swaps; ; {
		select {
		case swaps <- asked:
			swaps = nil
		case err := <-asked.done:
			return err
		case <-t.ctx.Done():
			return context.Cause(t.ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// serve runs work and renews the Lease until work has returned, and then releases the Lease.
func (t *term) serve(ctx context.Context, work leader.Work) error {
	log := t.options.Log
	t.term.Store(t)
	log.Info("leading", "holder", t.options.Identity, "token", leader.Token(t.ctx))
	t.pending = t.naming()

	keeping, stopKeeping := context.WithCancel(context.Background())
	kept := inBackground(func() { t.keep(keeping) })
	worked := inBackground(func() { t.do(ctx, work) })
	<-t.ctx.Done()
	log.Info("stopped leading", "reason", context.Cause(t.ctx))
	inTime := t.awaitWork(worked, kept)
	stopKeeping()
	<-kept
	t.expiry.Stop()
	if !inTime {
		return ErrStuck
	}
	if err := t.release(); err != nil {
		log.Warn("Lease not released; it will run out", "error", err)
	}
	return nil
}

// do calls work, and ends the term once that has both returned and been told to.
func (t *term) do(ctx context.Context, work leader.Work) {
	working, stop := context.WithCancel(t.ctx)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	if ctx.Err() == nil && t.Held() {
		work(working, t)
	}
	<-working.Done()
	t.end(errFinished)
}

// awaitWork reports whether the work of a term that has just ended returns before a successor could start.
func (t *term) awaitWork(worked, kept <-chan struct{}) bool {
	limit := time.After(t.options.MaxUnwind)
	// A process that wakes from a freeze is too late whatever it does, so its work gets this time as well.
	select {
	case <-worked:
		return true
	case <-time.After(t.timing.unwind()):
	}
	// Each renewal that lands puts the successor off.
	for t.until(t.timing.exitAfter()) > 0 {
		select {
		case <-worked:
			return true
		case <-kept: // the Lease is another's
			return false
		case <-limit:
			return false
		case <-time.After(t.until(t.timing.exitAfter())):
		}
	}
	return false
}

// inBackground calls fn, and returns a channel that closes when it has returned.
func inBackground(fn func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	return done
}
