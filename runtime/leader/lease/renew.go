package lease

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/kube"
	"github.com/xihan-app/xihan-app/runtime/leader"
)

var (
	errBehind   = errors.New("the Lease had a newer version")
	errRewrites = errors.New("the API server did not store the Lease's annotations as they were sent: look for a mutating admission policy")
)

// A write is a renewal that was sent. Whichever way its renewTime comes back, it has landed.
type write struct {
	renewTime string
	sent      time.Time
	swap      *swap // nil if it changed no note
}

func (l *lease) cameFrom(w write) bool { return l.Spec.RenewTime == w.renewTime }

// keep renews the Lease until ctx ends or the Lease is another's. It goes on after the term has ended, since only
// renewals hold a successor back while the work returns.
func (t *term) keep(ctx context.Context) {
	for t.awaitTurn(ctx) {
		carried := t.swapToCarry()
		began := time.Now()
		err := t.renew(ctx, carried)

		switch {
		case errors.Is(err, errForeign):
			t.end(err)
			return
		case ctx.Err() != nil:
			return
		case errors.Is(err, errBehind): // the next turn writes against the newer version
		case carried != nil && refused(err): // that is the swap's failure, and not the election's
			t.failing = true
			t.finish(err)
		case err != nil:
			t.failing = true
			t.retryAt = began.Add(min(t.options.Poll, t.timing.retry()))
			t.report(err)
		default:
			t.failing = false
			if t.pending == nil { // else this was the plain renewal between two failures of a swap
				t.report(nil)
			}
		}
	}
}

// awaitTurn waits until there is a reason to write: a renewal is due, a swap is asked for, or the Lease seems to be
// another's. It returns false if ctx ends first.
func (t *term) awaitTurn(ctx context.Context) bool {
	for {
		t.dropStaleSwap()
		swaps := t.swaps
		wait := max(t.until(t.timing.renewAfter()), time.Until(t.swapped.Add(t.timing.nextSwap())))
		if t.pending != nil {
			swaps = nil // one at a time
			wait = 0
		}
		select {
		case <-time.After(max(wait, time.Until(t.retryAt))):
			return true
		case t.pending = <-swaps:
		case sighting := <-t.follower.Sightings:
			found := sighting.Object
			switch {
			case sighting.Err != nil: // a renewal will show whether that matters
			case found != nil && found.version() <= t.lease.version(): // no news
			case t.lease.sameTerm(found):
				t.adopt(found)
			default: // an absence may be from before the term, so a renewal finds out
				return true
			}
		case <-ctx.Done():
			return false
		}
	}
}

// dropStaleSwap answers the pending swap if it must not be written any more.
func (t *term) dropStaleSwap() {
	switch {
	case t.pending == nil:
	case t.pending.ctx.Err() != nil:
		t.finish(context.Cause(t.pending.ctx))
	case !maps.Equal(t.pending.old, t.lease.notes()):
		t.finish(leader.ErrEdited)
	case !t.Held():
		t.finish(context.Cause(t.ctx))
	}
}

// swapToCarry returns the swap for the next write, or nil. The notes may be why the last write failed, and must not
// take the term down with them, so a renewal that is due then goes alone.
func (t *term) swapToCarry() *swap {
	if t.pending == nil {
		select {
		case t.pending = <-t.swaps: // on a slow server a renewal is always due, and would go first again and again
		default:
		}
	}
	t.dropStaleSwap()
	if t.failing && t.until(t.timing.renewAfter()) <= 0 {
		return nil
	}
	return t.pending
}

// refused reports whether sending the same again would be of no use.
func refused(err error) bool {
	return slices.Contains([]int{
		http.StatusBadRequest, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity,
	}, kube.Code(err))
}

// finish answers the pending swap.
func (t *term) finish(err error) {
	t.pending.done <- err
	t.pending = nil
}

// renew makes one write, which also stores the notes of carried unless that is nil.
func (t *term) renew(ctx context.Context, carried *swap) error {
	ctx, cancel := context.WithTimeout(ctx, t.patience())
	defer cancel()
	next := renewed(t.lease, t.options.Now(), t.unanswered...)
	if carried != nil {
		next.setNotes(carried.next)
	}
	t.unanswered = append(t.unanswered, write{renewTime: next.Spec.RenewTime, sent: time.Now(), swap: carried})
	stored, err := t.update(ctx, next)
	if err != nil {
		return err
	}
	if carried != nil && !maps.Equal(stored.notes(), carried.next) {
		t.finish(errRewrites)
	}
	t.adopt(stored)
	return nil
}

// patience returns how long a renewal may take. The API server may be back while a request still hangs, or waits out
// a Retry-After. So time is kept for a last try before the term ends, and for another before the process exits.
func (t *term) patience() time.Duration {
	left := t.until(t.timing.holdFor() - t.timing.lastTry())
	if left <= 0 {
		t.object.ForgetRetryAfter()
		left = t.until(t.timing.exitAfter() - t.timing.lastTry())
	}
	return max(left, t.timing.retry())
}

// adopt takes a newer version of the term's Lease, from a reply, a read or the watch.
func (t *term) adopt(found *lease) {
	t.lease = found
	t.show(found)
	i := slices.IndexFunc(t.unanswered, found.cameFrom)
	if i < 0 {
		return // someone else's edit, which renews nothing
	}
	landed := t.unanswered[i]
	t.unanswered = nil
	held := t.Held() // asked first, so that a late renewal cannot revive a term whose time was up
	t.renewed.Store(&landed.sent)
	if held {
		t.expiry.Reset(t.until(t.timing.holdFor()))
	}
	if t.pending != nil && t.pending == landed.swap {
		t.swapped = time.Now()
		t.finish(nil)
	}
}

// release frees the Lease, unless it is another's.
func (t *term) release() error {
	if errors.Is(context.Cause(t.ctx), errForeign) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastWordTimeout)
	defer cancel()
	for {
		stored, err := t.update(ctx, released(t.lease, t.options.Now()))
		switch {
		case err == nil:
			t.see(stored)
			return nil
		case errors.Is(err, errForeign):
			return nil
		case !errors.Is(err, errBehind):
			return err
		}
	}
}

// update finds out what a conflict means. It may be an earlier write whose reply was lost, or someone's label.
func (t *term) update(ctx context.Context, next *lease) (*lease, error) {
	stored, conflict := t.object.Update(ctx, next)
	if !outdated(conflict) {
		return stored, conflict
	}
	found, err := t.object.Get(ctx)
	switch {
	case err != nil:
		return nil, err
	case !t.lease.sameTerm(found):
		t.see(found)
		return nil, errForeign
	case found.version() == t.lease.version():
		return nil, conflict
	}
	t.adopt(found)
	return nil, errBehind
}

// outdated reports whether a write was made against a version that is no longer the Lease's.
func outdated(err error) bool {
	return kube.Code(err) == http.StatusConflict || kube.Code(err) == http.StatusNotFound
}
