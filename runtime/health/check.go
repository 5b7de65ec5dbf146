package health

import (
	"context"
	"fmt"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// How often a check runs, and how long it may take.
const (
	checkInterval = 10 * time.Second
	checkTimeout  = 5 * time.Second
)

// Watch runs check at once and then every 10 s, and reports each result, until ctx ends.
// A check that takes over 5 s has failed. It never overlaps itself: while one call hangs, no other begins.
func (m *Monitor) Watch(ctx context.Context, name string, check func(context.Context) error) {
	var pending <-chan error // the result of a call that has not been reported
	ticks := time.Tick(checkInterval)
	for {
		attempt, cancel := context.WithTimeout(ctx, checkTimeout)
		returnedLate := len(pending) > 0
		if pending == nil || returnedLate {
			pending = guard.Go(func() error { return check(attempt) })
		}
		problem := fmt.Errorf("no answer within %s", checkTimeout)
		select {
		case problem = <-pending:
			pending = nil
		case <-attempt.Done():
		}
		cancel()
		if ctx.Err() != nil {
			return
		}
		m.Report(name, problem)
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
