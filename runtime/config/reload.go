package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

var errLastGood = errors.New("the last good configuration stays in use") // the log has the reason

// A reading is what one read of a Layer gave.
type reading struct {
	files Files
	err   error
}

func (r reading) is(files Files, err error) bool {
	return r.files.Equal(files) && fmt.Sprint(r.err) == fmt.Sprint(err)
}

// OnReload has fn called after each reload, with nil or the reason that it was rejected. Calls to fn come one
// at a time and hold up nothing else; a slow fn skips to the latest. To follow values, use Section.OnChange.
func (s *Store) OnReload(fn func(error)) { s.callbacks.add("OnReload", anyReload, fn) }

// Hold keeps back the calls of OnChange until release, which makes those that are due. Values reload meanwhile.
func (s *Store) Hold() (release func()) {
	s.callbacks.change(func() { s.callbacks.held = true })
	return func() { s.callbacks.change(func() { s.callbacks.held = false }) }
}

// Rejected reports whether the Layer's latest files are not in effect.
func (s *Store) Rejected() bool { return s.rejected.Load() }

// Watch reloads on every change until ctx ends. It returns when the callbacks that were running then have.
func (s *Store) Watch(ctx context.Context) {
	s.WarnOfIgnoredKeys()
	s.callbacks.change(func() { s.callbacks.watch = ctx })
	defer s.callbacks.wait()
	var reloads sync.WaitGroup
	defer reloads.Wait()
	last := reading{files: s.Files()}
	s.sources.Layer.Watch(ctx, func(files Files, err error) {
		if errors.Is(err, fs.ErrNotExist) && len(s.Files()) == 0 {
			err = nil // still missing, and nothing to lose
		}
		if last.is(files, err) {
			return
		}
		last = reading{files, err}
		// A Validate that hangs must not keep out the edit that would cure it.
		done := make(chan struct{})
		reloads.Go(func() { defer close(done); s.reload(files, err) })
		select {
		case <-done:
		case <-time.After(guard.Patience):
		case <-ctx.Done():
		}
	})
}

// reload publishes a snapshot of files, unless a file or a section refuses them or a later reload has begun.
func (s *Store) reload(files Files, err error) {
	s.mu.Lock()
	s.reloads++
	number, ended := s.reloads, false
	s.mu.Unlock()
	defer time.AfterFunc(guard.Patience, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if number == s.reloads && !ended {
			s.sources.Log.Error("config reload is stuck, in a Validate or an UnmarshalText", "after", guard.Patience.String())
			s.report(errLastGood)
		}
	}).Stop()

	var next *snapshot
	if err == nil {
		next, err = s.parse(files)
	}
	var problems []error
	s.mu.Lock()
	for err == nil && len(next.sections) < len(s.sections) { // Bind may add one meanwhile
		section := s.sections[len(next.sections)]
		s.mu.Unlock()
		value, problem := section.read(next.root)
		next.sections, problems = append(next.sections, value), append(problems, problem)
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	if ended = true; number == s.reloads {
		s.conclude(next, errors.Join(append(problems, err)...))
	}
}

func (s *Store) conclude(next *snapshot, err error) {
	if err != nil {
		s.sources.Log.Error("config rejected", "error", err)
		s.report(errLastGood)
		s.callbacks.notify(anyReload, err)
		return
	}
	previous := s.current.Swap(next)
	s.sources.Log.Info("config reloaded")
	s.report(nil)
	s.warnOfIgnoredKeys()
	s.callbacks.notify(anyReload, nil)
	for i, section := range next.sections {
		if section.differsFrom(previous.sections[i]) {
			s.callbacks.notify(i, nil)
		}
	}
}

func (s *Store) report(problem error) {
	s.rejected.Store(problem != nil)
	s.sources.Report("config", problem)
}
