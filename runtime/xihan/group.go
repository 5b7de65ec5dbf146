package xihan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
	"github.com/xihan-app/xihan-app/runtime/internal/inflight"
)

var errOutOfTime = errors.New("the stop timeout is near")

// A group is one kind of work, and the only owner of that work's context.
// No group's context derives from another's, so the order of a stop is written in shutdown alone.
type group struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running inflight.Set[string]
	fail    func(error)
}

// newGroup keeps the values of ctx, but not its end. fail gets the error or panic of any member.
func newGroup(ctx context.Context, fail func(error)) *group {
	g := &group{fail: fail}
	g.ctx, g.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	return g
}

// Go runs fn as a member.
func (g *group) Go(name string, fn func(context.Context) error) {
	g.running.Add(&name)
	go func() {
		defer g.running.Done(&name)
		if err := guard.Call(func() error { return fn(g.ctx) }); err != nil {
			g.fail(fmt.Errorf("%s: %w", name, err))
		}
	}()
}

// Wait returns the names of the members that still run at the deadline, or none as soon as all have returned.
func (g *group) Wait(deadline time.Time) []string {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	var names []string
	for _, name := range g.running.Wait(ctx) {
		names = append(names, *name)
	}
	return names
}

// Stop cancels the members, and abandons those that outlast the deadline.
func (g *group) Stop(deadline time.Time) error {
	g.cancel(nil)
	return outOfTime("abandoned", g.Wait(deadline))
}

// Finish lets the members run until cut. It then cancels them, and returns an error that names them.
func (g *group) Finish(cut time.Time) error {
	defer g.cancel(errOutOfTime)
	return outOfTime("cancelled", g.Wait(cut))
}

func outOfTime(fate string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("%s, because %w: %s", fate, errOutOfTime, strings.Join(names, ", "))
}
