package config

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// An Explanation says where the settings in effect come from. It holds no value, and so no secret.
type Explanation struct {
	// Files are those in effect, lowest first.
	Files []FileDigest `json:"files"`
	// Sources has each bound key, with the file, variable or argument that sets it, or "default".
	// A list or a map counts as one key, and may have several.
	Sources map[string][]string `json:"sources"`
	// Overridden has each key whose value in a file has no effect, with the variable or argument that wins.
	Overridden map[string]string `json:"overridden"`
}

// A FileDigest identifies the content of a file.
type FileDigest struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// Explain describes the current snapshot.
func (s *Store) Explain() Explanation {
	now := s.current.Load()
	e := Explanation{Files: []FileDigest{}, Sources: map[string][]string{}, Overridden: map[string]string{}}
	for _, root := range s.builtIn {
		e.addFile(root.label(), s.builtInFiles[root.origin])
	}
	for _, root := range now.layer {
		e.addFile(root.label(), now.files[root.origin])
	}
	for _, section := range now.sections {
		e.addKey(newDecoder(), section.key, section.given, reflect.TypeOf(section.value).Elem())
	}
	return e
}

func (e *Explanation) addFile(name string, data []byte) {
	e.Files = append(e.Files, FileDigest{Name: name, SHA256: fmt.Sprintf("%x", sha256.Sum256(data))})
}

// addKey follows the fields of structs, and no further: the keys of a map are data, and may be secret.
func (e *Explanation) addKey(d *decoder, key string, given entries, t reflect.Type) {
	inEffect, _ := given.inEffect(takesObject(t)) // the snapshot has been decoded without an error
	isUnsetPointer := t.Kind() == reflect.Pointer && len(inEffect) == 0
	t = indirect(t)
	if isStruct(t) && !isUnsetPointer { // a type may point to itself
		fields := d.fieldsOf(t)
		for i, taken := range d.shareOut(inEffect, fields) {
			if field := fields[i]; !field.isEmbeddedPointer() {
				e.addKey(d, joinKey(key, field.names[0]), taken, t.FieldByIndex(field.index).Type)
			}
		}
		return
	}

	inFiles := slices.DeleteFunc(slices.Clone(given), func(each entry) bool { return each.form != file })
	var sources []string
	for _, each := range inEffect {
		sources = append(sources, each.label())
		if each.form != file && inFiles.has(strings.TrimPrefix(each.below, ":")) {
			e.Overridden[key+each.below] = each.origin
		}
	}
	if len(sources) == 0 {
		sources = []string{"default"}
	}
	e.Sources[key] = slices.Compact(sources)
}
