// Package guard keeps a panic in a user's function from ending the process.
package guard

import (
	"fmt"
	"runtime/debug"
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
