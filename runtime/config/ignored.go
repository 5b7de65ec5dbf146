package config

import (
	"fmt"
	"slices"
	"strings"
)

// An ignoredKey is one that nothing reads.
type ignoredKey struct {
	key string
	source
}

// ignoredKeys returns, once each, the keys inside a bound section that no field of any section takes.
func (s *snapshot) ignoredKeys() (keys []ignoredKey) {
	for _, section := range s.sections {
		for _, ignored := range section.ignored {
			takesIt := func(other decoded) bool { return other.takes(ignored.key) }
			if !slices.Contains(keys, ignored) && !slices.ContainsFunc(s.sections, takesIt) {
				keys = append(keys, ignored)
			}
		}
	}
	return keys
}

// takes reports whether the section reads key, or something below it.
func (d decoded) takes(key string) bool {
	if isWithin(d.key, key) {
		return true
	}
	isIgnored := slices.ContainsFunc(d.ignored, func(ignored ignoredKey) bool { return isWithin(key, ignored.key) })
	return isWithin(key, d.key) && !isIgnored
}

func isWithin(key, section string) bool {
	return section == "" || strings.HasPrefix(strings.ToLower(key)+":", strings.ToLower(section)+":")
}

// Misspellings returns a problem for each key of the Layer's files that looks misspelt, and that the files
// called live lack. That is a key of a bound section that no field takes or, if a bound section has gone,
// any key that nothing binds. Call it once every section is bound.
func (s *Store) Misspellings(live Files) (problems []error) {
	before, err := live.parse()
	if err != nil {
		return nil // any key might be in the file that does not parse, and the new files may be its repair
	}
	now := s.current.Load()
	for _, ignored := range now.ignoredKeys() {
		if ignored.form == file && !ignored.builtIn && !before.has(ignored.key) {
			problems = append(problems, fmt.Errorf("%s in %s is not a setting: nothing reads it", ignored.key, ignored.origin))
		}
	}
	hasGone := func(section decoded) bool { return before.has(section.key) && !now.layer.has(section.key) }
	gone := slices.IndexFunc(now.sections, hasGone)
	if gone < 0 {
		return problems
	}
	for _, unbound := range now.unboundKeys("", now.layer) {
		if !before.has(unbound.key) {
			problems = append(problems, fmt.Errorf("%s in %s is not a setting: nothing reads it, and %s has gone",
				unbound.key, unbound.origin, now.sections[gone].key))
		}
	}
	return problems
}

// unboundKeys returns the keys below parent that are neither in a bound section nor on the way to one.
func (s *snapshot) unboundKeys(parent string, es entries) (keys []ignoredKey) {
	for child := range es.children() {
		key := joinKey(parent, child.name)
		isBound := slices.ContainsFunc(s.sections, func(section decoded) bool { return isWithin(key, section.key) })
		isOnTheWay := slices.ContainsFunc(s.sections, func(section decoded) bool { return isWithin(section.key, key) })
		switch {
		case isBound:
		case isOnTheWay:
			keys = append(keys, s.unboundKeys(key, entries{child})...)
		case len(keys) < maxFindings:
			keys = append(keys, ignoredKey{key, *child.source})
		}
	}
	return keys
}
