// Package leader defines an election and its terms, and has the in-process election for a single instance.
// Package lease has the election for replicas.
package leader

import (
	"context"
	"errors"
)

// Election picks one instance to do some work.
type Election interface {
	// Run stands for election until ctx ends, and calls work once for each term that it wins.
	// A term is given up only after work has returned, even one that was lost.
	Run(ctx context.Context, work Work) error
	// Status may be called at any time, from any goroutine.
	Status() Status
	// Notes returns a copy of the notes as last seen, whoever leads, and a channel that closes when they change.
	// They are nil until they have been seen.
	Notes() (notes Notes, changed <-chan struct{})
}

// Work is what a leader does. Its context ends when the term is lost, or when Run's context ends.
type Work func(ctx context.Context, term Term)

// Term is one unbroken spell as the leader.
type Term interface {
	// Context ends when the term does. Work that may finish after a request to stop runs under it.
	Context() context.Context
	// Held reports whether the term still stands. It reads the clock, so it is right even just after a freeze.
	Held() bool
	// Notes is Election.Notes. They include every Swap that has returned nil.
	Notes() (notes Notes, changed <-chan struct{})
	// Swap replaces all the notes with next, if they are still old. It returns nil once every later term is sure
	// to see that. After ErrEdited nothing was stored; after any other error, that is unknown.
	Swap(ctx context.Context, old, next Notes) error
}

// Notes are what leaders keep for their successors, and what operators leave for the leader.
// On a Lease they are the annotations whose names begin with "xihan.".
type Notes map[string]string

// ErrEdited means that someone else changed the notes first. Term.Notes has their version.
var ErrEdited = errors.New("the notes have been edited")

// Status is one instance's view of an election.
type Status struct {
	Election string // KubernetesLeaderElection or InMemoryLeaderElection
	Holder   string // the leader as last seen, or empty
	Leading  bool   // whether this instance leads at this instant
}

type tokenKey struct{}

// Token returns the fencing token of the term that ctx belongs to, or 0 outside the leader's work.
// It is higher in every later term, so a database that keeps the highest can refuse an earlier leader.
func Token(ctx context.Context) int64 {
	token, _ := ctx.Value(tokenKey{}).(int64)
	return token
}

// WithToken returns a context for Token. Elections use it, and so can a test of the leader's work.
func WithToken(ctx context.Context, token int64) context.Context {
	return context.WithValue(ctx, tokenKey{}, token)
}
