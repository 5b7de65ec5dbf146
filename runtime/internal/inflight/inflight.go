// Package inflight tracks running work, so that a stop can wait for it and name what is left.
package inflight

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Set holds one T for each piece of running work. The zero value is empty.
type Set[T any] struct {
	mu      sync.Mutex
	lastID  uint64
	running map[uint64]T
	emptied chan struct{} // made by Wait, so that Add and Done stay cheap
}

// Add records work and returns the ID to give to Done.
func (s *Set[T]) Add(work T) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[uint64]T{}
	}
	s.lastID++
	s.running[s.lastID] = work
	return s.lastID
}

// Done forgets the work.
func (s *Set[T]) Done(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, id)
	if s.emptied != nil && len(s.running) == 0 {
		close(s.emptied)
		s.emptied = nil
	}
}

// Wait blocks until nothing runs or ctx ends, and returns what still runs.
func (s *Set[T]) Wait(ctx context.Context) []T {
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
	return slices.Collect(maps.Values(s.running))
}
