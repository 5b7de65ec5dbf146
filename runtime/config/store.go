// Package config reads layered settings into typed sections, and reloads them while the program runs.
//
// From lowest to highest, the layers are appsettings.json, appsettings.<Environment>.json, a directory
// of JSON files, variables such as A__B, and arguments such as --A:B=value. Keys match in any letter case.
// A reload takes effect in every section at once or, if any part of it is bad, in none.
package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"reflect"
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
}

// Files are the JSON files of a Layer, by name.
type Files map[string][]byte

// Equal reports whether both hold the same files.
func (f Files) Equal(other Files) bool { return maps.EqualFunc(f, other, slices.Equal) }

// A reading is what one read of a Layer gave.
type reading struct {
	files Files
	err   error
}

func (r reading) is(files Files, err error) bool {
	return r.files.Equal(files) && fmt.Sprint(r.err) == fmt.Sprint(err)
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
	log       *slog.Logger
	layer     Layer
	base      []*node
	env, args *node
	rest      []string
	current   atomic.Pointer[snapshot]

	mu       sync.Mutex
	sections []section
	onReload []func(error)
}

// A snapshot is one generation: the tree, and a pointer to each section's value.
type snapshot struct {
	files  Files
	tree   *node
	values []any
}

// Load reads every source once. A bad file is an error with its name, line and column.
func Load(sources Sources) (*Store, error) {
	s := &Store{log: sources.Log, layer: sources.Layer}
	if s.log == nil {
		s.log = slog.Default()
	}
	if s.layer == nil {
		s.layer = Dir(sources.Dir)
	}
	var err error
	if s.base, err = readBase(sources); err != nil {
		return nil, err
	}
	if s.env, err = fromEnv(sources.Env); err != nil {
		return nil, err
	}
	if s.args, s.rest, err = fromArgs(sources.Args); err != nil {
		return nil, err
	}
	files, err := s.layer.Read()
	if errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("config directory is missing; it will be read when it appears", "error", err)
	} else if err != nil {
		return nil, err
	}
	if err := s.apply(files); err != nil {
		return nil, err
	}
	return s, nil
}

func readBase(sources Sources) ([]*node, error) {
	layers := []*node{newObject("", "the defaults")}
	if sources.Files == nil {
		return layers, nil
	}
	for _, name := range []string{baseFile, "appsettings." + sources.Environment + ".json"} {
		data, err := mount.ReadFile(sources.Files, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		layer, err := fromJSON(name, data)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// Args returns the arguments that are not settings, for the program's own flags.
func (s *Store) Args() []string { return slices.Clone(s.rest) }

// OnReload has fn called after each reload, with nil or the reason that it was rejected.
// The next reload waits for fn. To follow values, use Section.OnChange.
func (s *Store) OnReload(fn func(error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onReload = append(s.onReload, fn)
}

// Watch reloads on every change until ctx ends.
func (s *Store) Watch(ctx context.Context) {
	last := reading{files: s.current.Load().files}
	s.layer.Watch(ctx, func(files Files, err error) {
		if errors.Is(err, fs.ErrNotExist) && len(s.current.Load().files) == 0 {
			err = nil // still missing, and nothing to lose
		}
		if !last.is(files, err) {
			last = reading{files, err}
			s.reload(files, err)
		}
	})
}

func (s *Store) reload(files Files, err error) {
	if err == nil {
		err = s.apply(files)
	}
	if err != nil {
		s.log.Error("config rejected", "error", err)
	} else {
		s.log.Info("config reloaded")
	}
	s.mu.Lock()
	listeners := s.onReload
	s.mu.Unlock()
	for _, fn := range listeners {
		fn(err)
	}
}

// apply publishes a snapshot of files, unless a file or a section refuses them.
func (s *Store) apply(files Files) error {
	tree, err := s.build(files)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	next := &snapshot{files: files, tree: tree, values: make([]any, len(s.sections))}
	for i, section := range s.sections {
		if next.values[i], err = section.read(tree); err != nil {
			return err
		}
	}
	previous := s.current.Swap(next)
	for i, section := range s.sections {
		if !reflect.DeepEqual(previous.values[i], next.values[i]) {
			section.changed()
		}
	}
	return nil
}

func (s *Store) build(files Files) (*node, error) {
	names := slices.Sorted(maps.Keys(files))
	if i := slices.Index(names, baseFile); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, baseFile)
	}
	layers := slices.Clone(s.base)
	for _, name := range names {
		layer, err := fromJSON(name, files[name])
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	tree := merge(layers)
	// A variable such as USER or PATH is not meant for a section that happens to share its name.
	env := s.env.without(func(key string, variable *node) bool {
		return !variable.isSection() && tree.children[key] != nil && tree.children[key].isSection()
	})
	return merge([]*node{tree, env, s.args}), nil
}
