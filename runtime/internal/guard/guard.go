// Package guard calls the user's functions, so that a panic does not end the process and an overrun is noticed.
package guard

import (
	"fmt"
	"runtime/debug"
	"time"
)

// Call runs fn and returns a panic as an error that holds the stack.
func Call(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return fn()
}

// Go is Call in a new goroutine, for callers that may stop waiting.
func Go(fn func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- Call(fn) }()
	return result
}

// Patience is how long a callback may take before Watch reports it.
const Patience = 10 * time.Second

// Watch is Call for a callback that takes no context, and so cannot be cancelled. If fn is still running after
// Patience, report is told so. When fn returns, report gets its panic or else nil, and Watch returns the same.
func Watch(report func(error), fn func()) error {
	result := Go(func() error {
		fn()
		return nil
	})
	var err error
	select {
	case err = <-result:
	case <-time.After(Patience):
		report(fmt.Errorf("it has not returned after %s", Patience))
		err = <-result
	}
	report(err)
	return err
}
