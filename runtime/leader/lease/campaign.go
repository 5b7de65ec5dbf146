package lease

import (
	"cmp"
	"context"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/kube"
)

// lastWordTimeout bounds what a stop waits for from the API server. If it passes, the Lease simply runs out.
const lastWordTimeout = 4500 * time.Millisecond

// A campaign is the state of one Run.
type campaign struct {
	*Election
	follower  *kube.Follower[lease]
	lock      lock
	view      view
	notBefore time.Time // of the next attempt
	failures  int       // attempts in a row
	lostRace  bool      // one of them met a conflict

	// Between terms, nobody works under either of these.
	asked     string // the last term that this process asked for
	inherited string // the last term of the dead process before it
}

// win follows the Lease until it has taken it. It returns nil when ctx ends.
func (c *campaign) win(ctx context.Context) *term {
	var due <-chan time.Time // nil until there is a sighting to act on
	c.failures = 0
	c.lostRace = false
	for ctx.Err() == nil {
		select {
		case sighting := <-c.follower.Sightings:
			if sighting.Err != nil {
				c.report(sighting.Err)
				continue
			}
			c.follow(sighting.Object)
		case <-due:
			t, err := c.attempt(ctx)
			if t != nil {
				return t
			}
			c.backOff(err)
			if outdated(err) { // the watch has missed a write, and may be silent
				due = nil
				c.follower.Refresh()
				continue
			}
		case <-ctx.Done():
		}
		due = time.After(max(time.Until(c.view.freeAt), time.Until(c.notBefore)))
	}
	return nil
}

// follow takes in a sighting. If another candidate leads, the election works, and earlier failures are forgotten.
func (c *campaign) follow(found *lease) {
	c.see(found)
	if c.view.held(time.Now()) {
		c.report(c.checkApp(found))
		c.failures = 0
		c.lostRace = false
		c.notBefore = time.Time{}
	}
}

// backOff puts the next attempt off, if the last one failed.
func (c *campaign) backOff(err error) {
	switch {
	case err == nil:
	case outdated(err) && !c.lostRace: // once is ordinary, since all followers try at the same moment
		c.lostRace = true
	default:
		c.report(err)
		c.failures++
		c.notBefore = time.Now().Add(kube.Retries(c.options.Poll).Jittered(c.failures))
	}
}

func (c *campaign) see(found *lease) {
	c.view = c.view.observe(found, time.Now(), cmp.Or(c.asked, c.inherited), c.options.TTL)
	c.show(found)
}

// standBack lets healthier replicas go first, even those that poll.
func (c *campaign) standBack() { c.notBefore = time.Now().Add(2 * c.options.Poll) }

// attempt writes against the version that was waited out, so it fails if the holder has renewed unseen.
func (c *campaign) attempt(ctx context.Context) (*term, error) {
	// A stop waits for the reply, to release what was won.
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWordTimeout, cancel) })()
	if c.asked != "" && c.view.lease.termID() == c.asked {
		return nil, c.giveBack(writing)
	}
	next := acquired(c.view.lease, c.options.Name, c.options.Identity, c.options.TTL, c.options.Now())
	write := c.object.Update
	if c.view.lease == nil {
		write = c.object.Create
	}
	sent := time.Now()
	stored, err := write(writing, next)
	c.asked = next.termID() // even after an error, since only the reply may have been lost
	c.lock.note(c.asked)
	if err != nil {
		return nil, err
	}
	c.see(stored)
	c.report(nil)
	return newTerm(ctx, c, stored, sent), nil
}

// giveBack releases a term that this process lost, or never heard that it had won. If it took the Lease again
// instead, a replica that is too slow to lead would keep the others waiting for ever.
func (c *campaign) giveBack(ctx context.Context) error {
	stored, err := c.object.Update(ctx, released(c.view.lease, c.options.Now()))
	if err == nil {
		c.see(stored)
		c.standBack()
	}
	return err
}
