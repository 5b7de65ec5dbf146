package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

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
	s.mu.Lock()
	s.announce("config loaded")
	s.mu.Unlock()
	s.callbacks.change(func() { s.callbacks.watch = ctx })
	defer s.callbacks.wait()
	last := reading{files: s.current.Load().files}
	s.sources.Layer.Watch(ctx, func(files Files, err error) {
		if errors.Is(err, fs.ErrNotExist) && len(s.current.Load().files) == 0 {
			err = nil // still missing, and nothing to lose
		}
		if !last.is(files, err) {
			last = reading{files, err}
			s.reload(files, err)
		}
	})
}

// reload publishes a snapshot of files, unless a file or a section refuses them.
func (s *Store) reload(files Files, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var next *snapshot
	if err == nil {
		// A Validate cannot be cancelled. While one hangs, later edits wait and the app is Degraded.
		panicked := guard.Watch(s.reportIfStuck, func() { next, err = s.decode(files) })
		err = errors.Join(err, panicked)
	}
	if err != nil {
		s.sources.Log.Error("config rejected", "error", err)
		s.report(fmt.Errorf("the last good configuration stays in use: %w", err))
		s.callbacks.notify(anyReload, err)
		return
	}
	previous := s.current.Swap(next)
	s.announce("config reloaded")
	s.report(nil)
	s.callbacks.notify(anyReload, nil)
	for i, section := range next.sections {
		if section.differsFrom(previous.sections[i]) {
			s.callbacks.notify(i, nil)
		}
	}
}

// decode reads every section from files, and returns all their problems.
func (s *Store) decode(files Files) (*snapshot, error) {
	next, err := s.parse(files)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, section := range s.sections {
		value, problem := section.read(next.root)
		next.sections = append(next.sections, value)
		problems = append(problems, problem)
	}
	return next, errors.Join(problems...)
}

// announce logs the files that have come into effect, and the keys that are newly ignored.
func (s *Store) announce(event string) {
	explanation := s.Explain()
	s.sources.Log.Info(event, "files", explanation.Files, "overridden", explanation.Overridden)
	ignoredKeys := s.current.Load().ignoredKeys()
	for _, ignored := range ignoredKeys {
		if !slices.Contains(s.warnedOf, ignored) {
			s.sources.Log.Warn("config key is ignored, because nothing reads it", "key", ignored.key, "in", ignored.origin)
		}
	}
	s.warnedOf = ignoredKeys
}

func (s *Store) reportIfStuck(overrun error) {
	if overrun != nil {
		s.report(fmt.Errorf("a reload is stuck, in a Validate or an unmarshaler: %w", overrun))
	}
}

func (s *Store) report(problem error) {
	s.rejected.Store(problem != nil)
	s.sources.Report("config", problem)
}
