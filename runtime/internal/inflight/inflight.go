// Package inflight tracks running work, so that a stop can wait for it and name what is left.
package inflight

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Set is a sync.WaitGroup that knows its members, and whose Wait can give up. The zero value is empty.
type Set[T any] struct {
	mu      sync.Mutex
	running map[*T]struct{}
	emptied chan struct{} // made by Wait, and closed by the last Done
}

// Add records work until it is given to Done.
func (s *Set[T]) Add(work *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[*T]struct{}{}
	}
	s.running[work] = struct{}{}
}

// Done forgets the work.
func (s *Set[T]) Done(work *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, work)
	if len(s.running) == 0 && s.emptied != nil {
		close(s.emptied)
		s.emptied = nil
	}
}

// Wait blocks until nothing runs or ctx ends, and returns what still runs.
func (s *Set[T]) Wait(ctx context.Context) []*T {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.running) > 0 && ctx.Err() == nil {
		if s.emptied == nil {
			s.emptied = make(chan struct{})
		}
		emptied := s.emptied
		s.mu.Unlock()
		select {
		case <-emptied:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	return slices.Collect(maps.Keys(s.running))
}
