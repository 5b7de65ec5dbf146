package lease

import "time"

// A timing derives every duration of the election from its TTL. The comments give them for a TTL of 15 s.
type timing time.Duration

// fifteenths scales a number of seconds from a TTL of 15 s to this one.
func (t timing) fifteenths(n float64) time.Duration { return time.Duration(float64(t) * n / 15) }

// renewAfter is how old a renewal may grow. An outage can begin just then, so all that is left until holdFor, 8 s,
// is what a term can outlast.
func (t timing) renewAfter() time.Duration { return t.fifteenths(2) }

// holdFor is the age of the last renewal at which the term ends.
func (t timing) holdFor() time.Duration { return t.fifteenths(10) }

// unwind is how long cancelled work may always take to return.
func (t timing) unwind() time.Duration { return t.fifteenths(3) }

// exitAfter is the age of the last renewal at which work that has not returned is stuck. The process then has 2 s
// in which to exit.
func (t timing) exitAfter() time.Duration { return t.holdFor() + t.unwind() }

// request bounds one request. Two in a row fit into holdFor, since a renewal counts from when it was sent and
// has to last until the next is answered.
func (t timing) request() time.Duration { return t.fifteenths(4.5) }

// retry is the leader's wait after a failure. It does not back off: there is one leader, and it has little time.
func (t timing) retry() time.Duration { return t.fifteenths(0.5) }

// lastTry is how long before holdFor, and before exitAfter, a renewal that hangs is given up for a new one.
func (t timing) lastTry() time.Duration { return t.fifteenths(0.75) }

// nextSwap is how long a renewal that is due waits after a swap. Swaps come in bursts, such as a run's end and the
// next claim, and on a slow server each would otherwise queue behind a renewal that it can replace.
func (t timing) nextSwap() time.Duration { return t.fifteenths(0.1) }
