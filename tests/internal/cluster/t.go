package cluster

import (
	"context"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
)

// T is the part of *testing.T that this package needs. Programs get one from Main.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	Context() context.Context
}

// Main runs body as a test would be run, clean-ups included, and exits the program if it failed.
// It may be called many times, once for each scope that needs its own clean-up.
func Main(body func(T)) {
	ctx, cancel := context.WithCancel(context.Background())
	p := &program{ctx: ctx}
	// Fatalf ends the goroutine that calls it, so each step gets its own.
	var step sync.WaitGroup
	step.Go(func() { body(p) })
	step.Wait()
	cancel()
	for _, cleanup := range slices.Backward(p.cleanups) {
		step.Go(cleanup)
		step.Wait()
	}
	if p.failed {
		os.Exit(1)
	}
}

type program struct {
	ctx      context.Context
	cleanups []func()
	failed   bool
}

func (p *program) Helper()                         {}
func (p *program) Logf(format string, args ...any) { log.Printf(format, args...) }
func (p *program) Failed() bool                    { return p.failed }
func (p *program) Cleanup(f func())                { p.cleanups = append(p.cleanups, f) }
func (p *program) Context() context.Context        { return p.ctx }

func (p *program) Fatalf(format string, args ...any) {
	log.Printf(format, args...)
	p.failed = true
	runtime.Goexit()
}
