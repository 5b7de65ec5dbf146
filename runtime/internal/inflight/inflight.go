// Package inflight tracks running work, so that a stop can wait for it and name what is left.
package inflight

import (
	"context"
	"slices"
	"sync"
)

// Set holds one T for each piece of running work. The zero value is empty.
// Every request passes through one, so it reuses slots instead of hashing or allocating.
type Set[T comparable] struct {
	mu      sync.Mutex
	slots   []T // the zero T where free
	free    []int
	emptied chan struct{} // made by Wait
}

// Add records work, which is not the zero T, and returns the slot to give to Done.
func (s *Set[T]) Add(work T) (slot int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.free) == 0 {
		s.slots = append(s.slots, work)
		return len(s.slots) - 1
	}
	slot, s.free = s.free[len(s.free)-1], s.free[:len(s.free)-1]
	s.slots[slot] = work
	return slot
}

// Done forgets the work.
func (s *Set[T]) Done(slot int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.slots[slot : slot+1])
	s.free = append(s.free, slot)
	if s.emptied != nil && len(s.free) == len(s.slots) {
		close(s.emptied)
		s.emptied = nil
	}
}

// Wait blocks until nothing runs or ctx ends, and returns what still runs.
func (s *Set[T]) Wait(ctx context.Context) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.free) < len(s.slots) && ctx.Err() == nil {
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
	var none T
	return slices.DeleteFunc(slices.Clone(s.slots), func(work T) bool { return work == none })
}
