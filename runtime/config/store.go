// Package config reads layered settings into typed sections, and reloads them while the program runs.
//
// From lowest to highest, the layers are appsettings.json, appsettings.<Environment>.json, a directory
// of JSON files, variables such as A__B, and arguments such as --A:B=value. Keys match in any letter case.
// A reload takes effect in every section at once or, if any part of it is bad, in none.
//
// A setting passes through these steps, each in the file of that name:
//
//	json, flat   check a file, a variable or an argument, and keep it as text
//	entry, scan  find what each source says of one key
//	merge        drop what a higher source replaces
//	decode       write the rest over a section's defaults
//	reload       publish all the sections as one snapshot
package config

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
)

// Sources says where settings come from. Each may be left out.
type Sources struct {
	Files       fs.FS  // holds appsettings.json and appsettings.<Environment>.json, which are read once
	Environment string // such as Production
	Dir         string // the directory that reloads
	Layer       Layer  // takes the place of Dir
	Env         []string
	Args        []string
	Log         *slog.Logger

	// Report is told of each part that goes wrong while Watch runs, and with nil when it is well again.
	// The part "config" is the files; the others are callbacks.
	Report func(part string, problem error)
	// Problem makes a Store that only checks: a bad file or section goes to Problem, and Load and Bind succeed.
	Problem func(error)
}

// Layer is a set of files that can change.
type Layer interface {
	// Read returns the files that a program starts with.
	Read() (Files, error)
	// Watch calls update, one call at a time, whenever the files may have changed, until ctx ends.
	Watch(ctx context.Context, update func(Files, error))
}

// Store holds the current settings. Bind reads them.
type Store struct {
	sources Sources

	// These never change. The Layer lies between builtIn and overrides.
	builtInFiles Files
	builtIn      entries
	overrides    entries
	otherArgs    []string

	current   atomic.Pointer[snapshot]
	rejected  atomic.Bool
	callbacks callbacks

	mu       sync.Mutex // held through a Bind or a reload
	sections []section
	warnedOf []ignoredKey
}

// A snapshot is one generation of the settings. It never changes once it is published.
type snapshot struct {
	files    Files   // the Layer's
	layer    entries // those files, parsed
	root     entries // every source
	sections []decoded
}

// Load reads every source once. A bad file is an error with its name, line and column.
func Load(sources Sources) (*Store, error) {
	sources.Log = cmp.Or(sources.Log, slog.Default())
	if sources.Report == nil {
		sources.Report = func(string, error) {}
	}
	if sources.Layer == nil {
		sources.Layer = Dir(sources.Dir)
	}
	s := &Store{sources: sources}
	s.callbacks.sources = &s.sources
	if err := s.tolerate(errors.Join(s.loadBuiltIn(), s.loadOverrides())); err != nil {
		return nil, err
	}
	if err := s.tolerate(s.loadLayer()); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) loadBuiltIn() error {
	files, readErr := readBuiltIn(s.sources.Files, s.sources.Environment)
	parsed, parseErr := files.parse()
	for _, root := range parsed {
		root.builtIn = true
	}
	s.builtInFiles = files
	s.builtIn = parsed
	return errors.Join(readErr, parseErr)
}

func (s *Store) loadOverrides() error {
	variables, variablesErr := fromEnv(s.sources.Env)
	arguments, others, argumentsErr := fromArgs(s.sources.Args)
	s.overrides = slices.Concat(variables, arguments)
	s.otherArgs = others
	return errors.Join(variablesErr, argumentsErr)
}

func (s *Store) loadLayer() error {
	files, readErr := s.sources.Layer.Read()
	if errors.Is(readErr, fs.ErrNotExist) && s.sources.Problem == nil {
		s.sources.Log.Warn("config directory is missing; it will be read when it appears", "error", readErr)
		readErr = nil
	}
	first, parseErr := s.parse(files)
	s.current.Store(first)
	return errors.Join(readErr, parseErr)
}

// tolerate hands err to Sources.Problem, if there is one, and otherwise returns it.
func (s *Store) tolerate(err error) error {
	if err != nil && s.sources.Problem != nil {
		s.sources.Problem(err)
		return nil
	}
	return err
}

// parse returns a snapshot with no sections yet. It leaves out the files that have faults.
func (s *Store) parse(files Files) (*snapshot, error) {
	layer, err := files.parse()
	return &snapshot{files: files, layer: layer, root: slices.Concat(s.builtIn, layer, s.overrides)}, err
}

// Args returns the arguments that are not settings, for the program's own flags.
func (s *Store) Args() []string { return slices.Clone(s.otherArgs) }
