// Package backoff spaces out attempts that keep failing.
package backoff

import (
	"math/rand/v2"
	"time"
)

// Policy is a wait that doubles from First up to Limit.
type Policy struct{ First, Limit time.Duration }

// Wait returns the wait after that many failures in a row, counted from 1.
func (p Policy) Wait(failures int) time.Duration {
	wait := p.First
	for ; failures > 1 && wait < p.Limit; failures-- {
		wait = min(2*wait, p.Limit)
	}
	return wait
}

// Jittered is Wait with up to half as much again at random, so that replicas which failed together retry apart.
func (p Policy) Jittered(failures int) time.Duration {
	wait := p.Wait(failures)
	return wait + rand.N(wait/2+1)
}
