package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file decides which sources count for a key. It works on layers: each file is one, all the variables
// together are one, and so are all the arguments.

// inEffect drops what a higher layer replaces. It leaves nothing, one value, or the parts of one section.
// Objects merge. Anything else comes whole from the highest layer, but a key inside a list's item amends it.
func (es entries) inEffect(wantSection bool) (entries, error) {
	es = es.withoutStrayVariables(wantSection)
	var (
		kept     entries // from the lowest entry that still counts
		isList   bool
		conflict error
	)
	for rest := es; len(rest) > 0; {
		layer := rest.firstLayer()
		switch {
		case !layer.allObjects():
			// A value, a null or an array replaces all that came before it.
			kept = rest[len(layer)-1:]
			isList = kept[0].kind() == array
			conflict = layer.conflict()
		case isList && layer.amendsItems():
		case !isList && kept != nil && kept[0].kind() == object:
			// Two objects merge.
		default:
			// An object replaces a value or a list.
			kept = rest
			isList = layer.isList()
			conflict = nil
		}
		rest = rest[len(layer):]
	}
	if conflict != nil {
		return nil, conflict
	}
	if kept == nil || kept[0].kind() == null {
		return nil, nil
	}
	return kept, nil
}

// withoutStrayVariables drops a variable such as USER or PATH, which is not meant for a section of that name.
func (es entries) withoutStrayVariables(wantSection bool) entries {
	isStray := func(e entry) bool { return e.plain && e.below == "" }
	if !slices.ContainsFunc(es, isStray) {
		return es
	}
	if !wantSection && !slices.ContainsFunc(es, entry.isSection) {
		return es
	}
	return slices.DeleteFunc(slices.Clone(es), isStray)
}

func (es entries) firstLayer() entries {
	end := 1
	for end < len(es) && es[end].sameLayer(es[0]) {
		end++
	}
	return es[:end]
}

func (e entry) sameLayer(other entry) bool {
	return e.source == other.source || e.form != file && e.form == other.form
}

func (es entries) allObjects() bool {
	return !slices.ContainsFunc(es, func(e entry) bool { return e.kind() != object })
}

// conflict checks a layer that gives a key a value. The last argument wins, but the order of variables means
// nothing. It is an error only where a program reads the key: http_proxy and HTTP_PROXY often disagree.
func (es entries) conflict() error {
	last := es[len(es)-1]
	for _, e := range es[:len(es)-1] {
		switch {
		case e.form == file:
			return errors.New("is given twice in " + e.origin + ": remove one")
		case e.isSection() != last.isSection():
			return fmt.Errorf("is both a value and a section, in %s and %s: remove one", e.origin, last.origin)
		case e.form == variable && !e.isSection() && e.origin != last.origin && e.text != last.text:
			return fmt.Errorf("has two values, in %s and %s: remove one", e.origin, last.origin)
		}
	}
	return nil
}

// isList is true of an array, and of variables or arguments that begin a list with A:0.
func (es entries) isList() bool {
	beginsList := func(e entry) bool { return e.form != file && strings.HasPrefix(e.below+":", ":0:") }
	return es[0].kind() == array || slices.ContainsFunc(es.firstLayer(), beginsList)
}

// amendsItems is true of keys such as A:0:Token, which all reach inside items.
func (es entries) amendsItems() bool {
	found := false
	for child := range es.children() {
		if !isIndex(child.name) || child.kind() != object {
			return false
		}
		found = true
	}
	return found
}
