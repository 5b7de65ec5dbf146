package config

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// Section is the current value of one key, decoded as a T.
type Section[T any] struct {
	store    *Store
	index    int
	key      string
	defaults T

	mu          sync.Mutex
	subscribers []*subscriber[T]
}

// section is a Section of any type, as the Store sees it.
type section interface {
	read(tree *node) (any, error)
	changed()
}

// Bind decodes key, such as "Sample" or "A:B", over defaults, now and on every reload. Call it once for each use.
//
// A field takes the key of its name, or of its `config:"name"` tag. If T has a method Validate() error,
// a value that fails it is an error here and rejects a reload.
func Bind[T any](store *Store, key string, defaults T) (*Section[T], error) {
	store.mu.Lock()
	defer store.mu.Unlock()
	s := &Section[T]{store: store, index: len(store.sections), key: key, defaults: defaults}
	next := *store.current.Load()
	value, err := s.read(next.tree)
	if err != nil {
		return nil, err
	}
	next.values = append(slices.Clip(next.values), value)
	store.sections = append(store.sections, s)
	store.current.Store(&next)
	return s, nil
}

// Current returns the latest good value, with no lock and no allocation.
// Its maps, slices and pointers are shared with other readers: do not change them.
func (s *Section[T]) Current() T {
	return *s.store.current.Load().values[s.index].(*T)
}

// OnChange has fn called with the new value after each reload that changes it, until cancel is called.
// Calls to fn come one at a time and hold up nothing else; a slow fn skips to the latest value.
func (s *Section[T]) OnChange(fn func(T)) (cancel func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := &subscriber[T]{fn: fn}
	s.subscribers = append(s.subscribers, sub)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		sub.behind = false
		s.subscribers = slices.DeleteFunc(s.subscribers, func(other *subscriber[T]) bool { return other == sub })
	}
}

type subscriber[T any] struct {
	fn              func(T)
	behind, running bool
}

func (s *Section[T]) read(tree *node) (any, error) {
	value := s.defaults
	return &value, guard.Call(func() error {
		found, err := tree.find(s.key)
		if err != nil {
			return fmt.Errorf("%s: %w", s.key, err)
		}
		out := reflect.ValueOf(&value).Elem()
		if found != nil && isStrayVariable(found, s.key, out.Type()) {
			found = nil
		}
		if err := decode(found, s.key, out); err != nil {
			return err
		}
		if out.Kind() != reflect.Pointer {
			out = out.Addr()
		}
		if checked, ok := out.Interface().(interface{ Validate() error }); ok && !out.IsNil() {
			if err := checked.Validate(); err != nil {
				return fmt.Errorf("%s: %w", s.key, err)
			}
		}
		return nil
	})
}

// isStrayVariable reports a variable such as USER where a program wants the section User.
func isStrayVariable(n *node, key string, want reflect.Type) bool {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	_, parsesText := reflect.New(want).Interface().(encoding.TextUnmarshaler)
	wantsSection := !parsesText && (want.Kind() == reflect.Struct || want.Kind() == reflect.Map)
	return wantsSection && n.kind == text && !strings.Contains(key, ":") && strings.EqualFold(n.origin, "variable "+key)
}

func (s *Section[T]) changed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.subscribers {
		sub.behind = true
		if !sub.running {
			sub.running = true
			go s.deliver(sub)
		}
	}
}

func (s *Section[T]) deliver(sub *subscriber[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sub.behind {
		sub.behind = false
		s.mu.Unlock()
		if err := guard.Call(func() error { sub.fn(s.Current()); return nil }); err != nil {
			s.store.log.Error("config subscriber failed", "section", s.key, "error", err)
		}
		s.mu.Lock()
	}
	sub.running = false
}
