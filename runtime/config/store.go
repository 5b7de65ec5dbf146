// Package config reads layered settings into typed sections, and reloads them while the program runs.
//
// From lowest to highest, the layers are appsettings.json, appsettings.<Environment>.json, a directory
// of JSON files, variables such as A__B, and arguments such as --A:B=value. Keys match in any letter case.
// A reload takes effect in every section at once or, if any part of it is bad, in none.
package config

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/xihan-app/xihan-app/runtime/internal/mount"
)

const baseFile = "appsettings.json"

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

// Files are the JSON files of a Layer, by name.
type Files map[string][]byte

// Equal reports whether both hold the same files.
func (f Files) Equal(other Files) bool { return maps.EqualFunc(f, other, slices.Equal) }

// Layer is a set of files that can change.
type Layer interface {
	// Read returns the files that a program starts with.
	Read() (Files, error)
	// Watch calls update, one call at a time, whenever the files may have changed, until ctx ends.
	Watch(ctx context.Context, update func(Files, error))
}

// Store holds the current settings. Bind reads them.
type Store struct {
	sources      Sources
	below, above entries // the sources that never change, on either side of the Layer
	rest         []string
	current      atomic.Pointer[snapshot]
	rejected     atomic.Bool
	callbacks    callbacks

	mu       sync.Mutex
	sections []section
	warned   map[ignoredKey]bool // those of the last WarnOfIgnoredKeys
}

// A snapshot is one generation.
type snapshot struct {
	files    Files
	root     entries
	sections []decoded
}

// Load reads every source once. A bad file is an error with its name, line and column.
func Load(sources Sources) (*Store, error) {
	sources.Log = cmp.Or(sources.Log, slog.Default())
	if sources.Report == nil {
		sources.Report = func(string, error) {}
	}
	base := Files{}
	var problems []error
	for _, name := range []string{baseFile, "appsettings." + sources.Environment + ".json"} {
		if sources.Files == nil {
			break
		}
		if data, err := mount.ReadFile(sources.Files, name); err == nil {
			base[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	below, baseErr := base.parse()
	env, envErr := fromEnv(sources.Env)
	args, rest, argsErr := fromArgs(sources.Args)
	fixed := &Store{sources: sources, below: below, above: append(env, args...), rest: rest}
	if err := fixed.tolerate(errors.Join(append(problems, baseErr, envErr, argsErr)...)); err != nil {
		return nil, err
	}
	if sources.Layer == nil {
		return fixed.WithLayer(Dir(sources.Dir))
	}
	return fixed.WithLayer(sources.Layer)
}

// WithLayer returns a new Store, with no sections, that has another Layer among the same sources.
// It serves a program whose settings say which Layer to use.
func (s *Store) WithLayer(layer Layer) (*Store, error) {
	s = &Store{sources: s.sources, below: s.below, above: s.above, rest: s.rest}
	s.sources.Layer, s.callbacks.sources = layer, &s.sources
	files, readErr := layer.Read()
	if errors.Is(readErr, fs.ErrNotExist) && s.sources.Problem == nil {
		s.sources.Log.Warn("config directory is missing; it will be read when it appears", "error", readErr)
		readErr = nil
	}
	first, err := s.parse(files)
	if err := s.tolerate(errors.Join(readErr, err)); err != nil {
		return nil, err
	}
	s.current.Store(first)
	return s, nil
}

func (s *Store) tolerate(err error) error {
	if err != nil && s.sources.Problem != nil {
		s.sources.Problem(err)
		return nil
	}
	return err
}

func (s *Store) parse(files Files) (*snapshot, error) {
	parsed, err := files.parse()
	return &snapshot{files: files, root: slices.Concat(s.below, parsed, s.above)}, err
}

// parse returns the good files, appsettings.json first, and the faults of the others.
func (f Files) parse() (parsed entries, err error) {
	names := slices.Sorted(maps.Keys(f))
	if i := slices.Index(names, baseFile); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, baseFile)
	}
	var problems []error
	for _, name := range names {
		if root, err := fromJSON(name, f[name]); err == nil {
			parsed = append(parsed, root)
		} else {
			problems = append(problems, err)
		}
	}
	return parsed, errors.Join(problems...)
}

// Args returns the arguments that are not settings, for the program's own flags.
func (s *Store) Args() []string { return slices.Clone(s.rest) }

// Files returns the Layer's files that are in effect. Do not change them.
func (s *Store) Files() Files { return s.current.Load().files }
