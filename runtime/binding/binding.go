// Package binding reads the Secrets that the Service Binding specification mounts under one root directory.
package binding

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/xihan-app/xihan-app/runtime/internal/mount"
)

// ErrNotFound means that no binding has the name.
var ErrNotFound = errors.New("not found")

// Binding is one generation of one Secret. Printing, logging or marshalling it shows only its name and type.
type Binding struct {
	Name string
	Type string // empty if the Secret has no key "type"
	// A function, because fmt walks through unexported fields but cannot see into a closure.
	property func(name string) string
}

// URI returns the address and credentials of the bound service.
func (b Binding) URI() string { return b.Property("uri") }

// Property returns any key of the Secret, matched in any letter case, or "" if there is none.
func (b Binding) Property(name string) string {
	if b.property == nil {
		return ""
	}
	return b.property(strings.ToLower(name))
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
}

// Get reads the binding as it is now. Call it for each new connection, and a rotated Secret takes effect.
func (s Set) Get(name string) (Binding, error) {
	properties, err := s.read(name)
	if err == nil && properties["uri"] == "" {
		err = errors.New(`its Secret has no key "uri", or its override no "value"`)
	}
	if err != nil {
		return Binding{}, fmt.Errorf("binding %s: %w", name, err)
	}
	return Binding{Name: name, Type: properties["type"], property: func(key string) string { return properties[key] }}, nil
}

func (s Set) read(name string) (map[string]string, error) {
	properties := map[string]string{}
	if override, ok := s.override(name); ok {
		for key, value := range override {
			properties[strings.ToLower(key)] = strings.TrimSpace(value)
		}
		if uri, ok := properties["value"]; ok {
			properties["uri"] = uri
		}
		return properties, nil
	}
	if s.Root == "" || name != filepath.Base(name) || !mount.Wanted(name, "") {
		return nil, ErrNotFound
	}
	files, err := mount.Read(filepath.Join(s.Root, name), "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", ErrNotFound, s.Root)
	}
	for key, data := range files {
		value, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		properties[strings.ToLower(key)] = strings.TrimSpace(string(value))
	}
	return properties, err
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
