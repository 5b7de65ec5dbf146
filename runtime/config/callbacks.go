package config

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// anyReload takes the place of a section's index in a callback of OnReload.
const anyReload = -1

// callbacks runs the functions given to OnChange and OnReload, each in a goroutine of its own.
type callbacks struct {
	sources *Sources
	running sync.WaitGroup

	mu    sync.Mutex
	all   []*callback
	added int             // ever, to number them
	held  bool            // see Store.Hold
	watch context.Context // no call begins after it has ended
}

type callback struct {
	part         string // for Report
	section      int
	fn           func(error)
	outcome      error // of the latest reload
	due, running bool
}

func (c *callbacks) add(name string, section int, fn func(error)) (cancel func()) {
	added := &callback{section: section, fn: fn}
	c.change(func() {
		c.added++
		added.part = fmt.Sprintf("config callback %d (%s)", c.added, name)
		c.all = append(c.all, added)
	})
	return func() {
		c.change(func() {
			added.due = false
			c.all = slices.DeleteFunc(c.all, func(other *callback) bool { return other == added })
		})
		c.sources.Report(added.part, nil)
	}
}

// notify makes the callbacks of a section due. One that is running is called once more, with the latest outcome.
func (c *callbacks) notify(section int, outcome error) {
	c.change(func() {
		for _, each := range c.all {
			if each.section == section {
				each.due = true
				each.outcome = outcome
			}
		}
	})
}

// change makes edit under the lock, and then begins each call that may now be made.
func (c *callbacks) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	for _, each := range c.all {
		isHeld := c.held && each.section != anyReload
		if !each.due || each.running || isHeld || c.watch.Err() != nil {
			continue
		}
		each.due = false
		each.running = true
		outcome := each.outcome
		c.running.Go(func() { c.call(each, outcome) })
	}
}

func (c *callbacks) call(callback *callback, outcome error) {
	defer c.change(func() { callback.running = false })
	_ = guard.Watch(func(err error) {
		if err != nil {
			c.sources.Log.Error("config callback failed", "part", callback.part, "error", err)
		}
		c.sources.Report(callback.part, err)
	}, func() { callback.fn(outcome) })
}

// wait is for after c.watch has ended. Once the lock has been free, no call can begin.
func (c *callbacks) wait() {
	c.change(func() {})
	c.running.Wait()
}
