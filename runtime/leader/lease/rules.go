package lease

import (
	"cmp"
	"slices"
	"time"
)

// A view is what a follower knows: the Lease as last seen, and when it may be taken.
// It compares no timestamp in the Lease with a clock, so skew cannot mislead it.
type view struct {
	lease  *lease        // nil if there is none
	wait   time.Duration // how long its holder may still be working after a write; 0 if nobody can be
	freeAt time.Time     // on this process's monotonic clock
}

// observe restarts the wait whenever the spec has changed. A record of the finished term needs no wait.
func (v view) observe(found *lease, now time.Time, finished string, ttl time.Duration) view {
	switch {
	case found == nil && v.lease == nil:
		return v
	case found == nil: // deleting the Lease does not stop its holder, so the last wait starts again
	case v.lease != nil && found.Metadata.UID == v.lease.Metadata.UID && found.Spec == v.lease.Spec: // a label is no renewal
		v.lease = found
		return v
	case found.holder() == "" || found.termID() == finished:
		v.wait = 0
	case found.Spec.Seconds > 0:
		v.wait = time.Duration(found.Spec.Seconds) * time.Second
	default:
		v.wait = ttl
	}
	v.lease = found
	v.freeAt = now.Add(v.wait)
	return v
}

// held reports whether another candidate may be at work.
func (v view) held(now time.Time) bool { return v.wait > 0 && now.Before(v.freeAt) }

// acquired returns current, which may be nil, as the start of a new term.
func acquired(current *lease, name, identity string, ttl time.Duration, now time.Time) *lease {
	next := renewed(cmp.Or(current, &lease{}), now)
	if current != nil && current.holder() != identity {
		next.Spec.Transitions++
	}
	next.Metadata.Name = name
	next.Spec.Holder = identity
	next.Spec.AcquireTime = next.Spec.RenewTime
	next.Spec.Seconds = int32(ttl / time.Second)
	return next
}

// renewed returns a copy with a renewTime that is new even if the clock has not moved: followers look for a change,
// and the leader tells its writes apart by it.
func renewed(current *lease, now time.Time, unanswered ...write) *lease {
	next := *current
	for next.Spec.RenewTime == current.Spec.RenewTime || slices.ContainsFunc(unanswered, next.cameFrom) {
		next.Spec.RenewTime = now.UTC().Format("2006-01-02T15:04:05.000000Z")
		now = now.Add(time.Microsecond)
	}
	return &next
}

// released returns a copy that any follower may take at once.
func released(current *lease, now time.Time) *lease {
	next := renewed(current, now)
	next.Spec.Holder = ""
	return next
}
