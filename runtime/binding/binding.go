// Package binding reads the Secrets that the Service Binding specification mounts under one root directory.
package binding

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/xihan-app/xihan-app/runtime/internal/mount"
)

// ErrNotFound means that no binding has the name, or that it lacks a key that was required.
var ErrNotFound = errors.New("not found")

// Binding is one generation of one Secret. Printing, logging or marshalling it shows only its name and type.
type Binding struct {
	Name string
	Type string // empty if the Secret has no key "type"
	// A function, because fmt walks through unexported fields but cannot see into a closure.
	entries func() map[string][]byte
}

// URI returns the address and credentials of the bound service, or "" if the Secret has no key "uri".
func (b Binding) URI() string { return b.Property("uri") }

// Property returns the text of a key, without the white space and byte order mark that editors add, or "" if there
// is none. A value that is not text comes back as it is.
func (b Binding) Property(key string) string {
	data := b.Bytes(key)
	decoded, _, _ := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	isText := utf8.Valid(data) || len(data) == 2+2*len(decoded) // or ASCII saved as UTF-16
	if !isText || bytes.ContainsFunc(decoded, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return string(data)
	}
	return string(bytes.TrimSpace(decoded))
}

// Bytes returns the exact value of a key, or nil if there is none. Keys match in any letter case, the same first.
func (b Binding) Bytes(key string) []byte {
	if b.entries == nil {
		return nil
	}
	entries := b.entries()
	for _, name := range append([]string{key}, slices.Sorted(maps.Keys(entries))...) {
		if data, ok := entries[name]; ok && strings.EqualFold(name, key) {
			return append([]byte{}, data...)
		}
	}
	return nil
}

// String names the binding.
func (b Binding) String() string { return "binding " + b.Name }

// Override stands in for a Secret in a local run. The key "value" is the URI.
type Override map[string]string

// UnmarshalText reads an Override that is a URI alone.
func (o *Override) UnmarshalText(uri []byte) error {
	*o = Override{"value": string(uri)}
	return nil
}

// Set finds bindings by name.
type Set struct {
	Root      string                     // each directory under it is a binding; may be empty
	Overrides func() map[string]Override // each replaces the binding of its name whole; may be nil
	// MissingIsEmpty has Get return what little it finds in place of ErrNotFound. It is for check mode.
	MissingIsEmpty bool
}

// Get reads the binding as it is now. Call it for each new connection, and a rotated Secret takes effect.
// The specification leaves a Secret's keys to its provider, so name those that must have a value in required.
func (s Set) Get(name string, required ...string) (Binding, error) {
	entries, err := s.read(name)
	found := Binding{Name: name, entries: func() map[string][]byte { return entries }}
	found.Type = found.Property("type")
	missing := slices.DeleteFunc(slices.Clone(required), func(key string) bool { return found.Property(key) != "" })
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("keys %q: %w", missing, ErrNotFound)
	}
	if s.MissingIsEmpty && errors.Is(err, ErrNotFound) {
		return found, nil
	}
	if err != nil {
		return Binding{}, fmt.Errorf("binding %s: %w", name, err)
	}
	return found, nil
}

func (s Set) read(name string) (map[string][]byte, error) {
	if override, ok := s.override(name); ok {
		entries := map[string][]byte{}
		for key, value := range override {
			entries[strings.ToLower(key)] = []byte(value)
		}
		if uri, ok := entries["value"]; ok {
			entries["uri"] = uri
		}
		return entries, nil
	}
	if s.Root == "" || name != filepath.Base(name) || mount.IsHidden(name) {
		return nil, ErrNotFound
	}
	entries, err := mount.ReadSecret(filepath.Join(s.Root, name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 { // an optional Secret that is missing mounts empty
		return nil, fmt.Errorf("%w in %s", ErrNotFound, s.Root)
	}
	return entries, err
}

func (s Set) override(name string) (Override, bool) {
	if s.Overrides != nil {
		for key, override := range s.Overrides() {
			if strings.EqualFold(key, name) {
				return override, true
			}
		}
	}
	return nil, false
}
