package config

import (
	"errors"
	"reflect"
	"slices"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// Section is the current value of one key, decoded as a T.
type Section[T any] struct {
	store    *Store
	index    int
	key      string
	defaults T
	checks   []func(T) error
}

// section is a Section of any type, as the Store sees it.
type section interface {
	read(root entries) (decoded, error)
}

// decoded is one section of one snapshot.
type decoded struct {
	key     string
	given   entries // what the sources say of the key
	value   any     // a *T
	ignored []ignoredKey
}

// differsFrom looks at the sources too, since a value that holds a func never equals another.
func (d decoded) differsFrom(other decoded) bool {
	sameText := func(a, b entry) bool { return a.below == b.below && a.literal() == b.literal() }
	return !slices.EqualFunc(d.given, other.given, sameText) && !reflect.DeepEqual(d.value, other.value)
}

// Bind decodes key, such as "Sample" or "A:B", over defaults, now and on every reload. Call it once for each use.
//
// A field takes the key of its `config:"name"` tag; without one, that of its name or of its json tag.
// If T has a method Validate() error, a value that fails it, or one of checks, is an error here and rejects a reload.
// The Validate of a field's type is not called.
func Bind[T any](store *Store, key string, defaults T, checks ...func(T) error) (*Section[T], error) {
	store.mu.Lock()
	defer store.mu.Unlock()
	s := &Section[T]{store: store, index: len(store.sections), key: key, defaults: defaults, checks: checks}
	next := *store.current.Load()
	first, err := s.read(next.root)
	if err := store.tolerate(err); err != nil {
		return nil, err
	}
	next.sections = append(slices.Clip(next.sections), first)
	store.sections = append(store.sections, s)
	store.current.Store(&next)
	return s, nil
}

// Current returns the latest good value, with no lock and no allocation.
// Its maps, slices and pointers are shared with other readers: do not change them.
func (s *Section[T]) Current() T {
	return *s.store.current.Load().sections[s.index].value.(*T)
}

// OnChange has fn called with the new value after each reload that changes it, until cancel is called.
// Calls to fn come one at a time and hold up nothing else; a slow fn skips to the latest value.
// In an app they come only after the features have started and before they stop.
func (s *Section[T]) OnChange(fn func(T)) (cancel func()) {
	return s.store.callbacks.add("OnChange of "+s.key, s.index, func(error) { fn(s.Current()) })
}

func (s *Section[T]) read(root entries) (decoded, error) {
	value := s.defaults
	given, err := root.find(s.key)
	d := newDecoder()
	panicked := guard.Call(func() error {
		d.decode(s.key, given, reflect.ValueOf(&value).Elem()) // it calls the program's UnmarshalText
		return nil
	})
	err = errors.Join(errors.Join(d.problems...), err, panicked)
	// A value with a wrong key in it is validated only for a check, which wants every problem at once.
	if err == nil || s.store.sources.Problem != nil {
		if invalid := guard.Call(func() error { return s.validate(&value) }); invalid != nil {
			err = errors.Join(err, &ValidationError{s.key, invalid})
		}
	}
	return decoded{key: s.key, given: given, value: &value, ignored: d.ignored}, err
}

func (s *Section[T]) validate(value *T) (err error) {
	receiver := reflect.ValueOf(value)
	if receiver.Elem().Kind() == reflect.Pointer {
		receiver = receiver.Elem() // T is a pointer already
	}
	checked, ok := receiver.Interface().(interface{ Validate() error })
	if ok && !receiver.IsNil() {
		err = checked.Validate()
	}
	for _, check := range s.checks {
		err = errors.Join(err, check(*value))
	}
	return err
}

// ValidationError is the program's own refusal of a section, by its Validate or its checks.
type ValidationError struct {
	Key string
	Err error
}

// Error puts the key before the reason.
func (e *ValidationError) Error() string { return e.Key + ": " + e.Err.Error() }

// Unwrap returns the program's own error.
func (e *ValidationError) Unwrap() error { return e.Err }
