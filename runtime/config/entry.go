package config

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxDepth is how many levels a key may have.
const maxDepth = 64

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)

// A kind is one of JSON's. The two last are sections.
type kind uint8

const (
	null kind = iota
	text
	number
	boolean
	object
	array
)

// A source is one file, variable or argument.
type source struct {
	origin  string // for errors
	form    form
	plain   bool // a variable with no levels, such as USER
	builtIn bool // a file of the program's own, and not of the Layer
}

// label tells the program's appsettings.json from the Layer's.
func (s *source) label() string {
	if s.builtIn {
		return s.origin + " (built in)"
	}
	return s.origin
}

type form uint8

const (
	file form = iota
	variable
	argument
)

// An entry is what one source says about one key. No tree is built: an entry points into its source's text,
// and its children are found when a section asks for them. So keys that nothing binds cost no memory.
type entry struct {
	*source
	name  string // as spelled
	below string // the levels left of a key such as "A:B:C"; at A, that is ":B:C"
	text  string // a file from this value on, or the value of a variable or an argument
	order int    // among its siblings, for sorting
}

// entries are all that the sources say about one key, lowest first.
type entries []entry

func (e entry) kind() kind {
	switch {
	case e.below != "":
		return object
	case e.form != file:
		return text
	default:
		return jsonKind(e.text)
	}
}

func (e entry) isSection() bool { return e.kind() >= object }

// value is the text of an entry that is not a section.
func (e entry) value() string {
	if e.form != file {
		return e.text
	}
	return unquote(e.literal())
}

// literal is the entry's value as its file or variable writes it.
func (e entry) literal() string {
	if e.form != file {
		return e.text
	}
	return e.text[:len(e.text)-len(skipValue(e.text))]
}

// isEmptyText is true of "", which clears a list, a map or a pointer.
func (e entry) isEmptyText() bool { return !e.isSection() && e.value() == "" }

// child is the entry for the first level of key.
func (s *source) child(key, text string) entry {
	name, _, _ := strings.Cut(key, ":")
	return entry{source: s, name: name, below: key[len(name):], text: text}
}

// children yields the entries one level down. Those of an array are named 0, 1, ...
func (es entries) children() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for _, e := range es {
			if !e.yieldChildren(yield) {
				return
			}
		}
	}
}

func (e entry) yieldChildren(yield func(entry) bool) (more bool) {
	if e.below != "" {
		return yield(e.child(e.below[1:], e.text))
	}
	if !e.isSection() {
		return true
	}
	members := newMembers(e.text)
	for members.next() {
		if !yield(e.child(members.key, members.rest)) {
			return false
		}
		members.rest = skipValue(members.rest)
	}
	return true
}

func (es entries) count() (n int) {
	for range es.children() {
		n++
	}
	return n
}

// find follows a key such as "A:B".
func (es entries) find(key string) (entries, error) {
	if key == "" {
		return es, nil
	}
	levels := strings.Split(key, ":")
	for i, name := range levels {
		parent, err := es.inEffect(true)
		if err == nil && len(parent) > 0 && !parent[0].isSection() && !parent[0].isEmptyText() {
			err = fmt.Errorf("in %s must be an object", parent[0].origin)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %w", strings.Join(levels[:i], ":"), err)
		}
		es = nil
		for child := range parent.children() {
			if compareFold(child.name, name) == 0 {
				es = append(es, child)
			}
		}
	}
	return es, nil
}

// has reports whether any of the sources mentions key. Where that is unclear, it says yes.
func (es entries) has(key string) bool {
	found, err := es.find(key)
	return err != nil || len(found) > 0
}

func isIndex(name string) bool {
	_, err := strconv.ParseUint(name, 10, 31)
	return err == nil
}

// compareFold orders keys without regard to letter case.
func compareFold(a, b string) int {
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if x != y && unicode.ToLower(x) != unicode.ToLower(y) {
			return cmp.Compare(unicode.ToLower(x), unicode.ToLower(y))
		}
		a, b = a[xSize:], b[ySize:]
	}
	return len(a) - len(b)
}
