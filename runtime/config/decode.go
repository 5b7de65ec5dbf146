package config

import (
	"encoding"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"strings"
)

// maxFindings bounds the problems, and the ignored keys, that one section lists.
const maxFindings = 100

// A decoder fills one section. It goes on after a problem, so that one attempt names them all.
// Problems name the key and its source, never the value.
type decoder struct {
	path     []string
	fields   map[reflect.Type][]field
	problems []error
	ignored  []ignoredKey
	// bareVariables makes a variable such as 30 a number, and not text, in a value of type any.
	bareVariables bool
}

func newDecoder() *decoder { return &decoder{fields: map[reflect.Type][]field{}} }

func (d *decoder) key() string { return strings.TrimPrefix(strings.Join(d.path, ":"), ":") }

func (d *decoder) fail(format string, args ...any) {
	if len(d.problems) < maxFindings {
		d.problems = append(d.problems, fmt.Errorf("%s %s", d.key(), fmt.Sprintf(format, args...)))
	}
}

func (d *decoder) mustBe(e entry, want string) { d.fail("in %s must be %s", e.origin, want) }

// decode writes what the sources say of the key name over the default in out, and reports whether any sets it.
func (d *decoder) decode(name string, es entries, out reflect.Value) bool {
	d.path = append(d.path, name)
	es, err := es.inEffect(takesObject(out.Type()))
	if err != nil {
		d.fail("%v", err)
	} else if len(es) > 0 {
		d.fill(es, out)
	}
	d.path = d.path[:len(d.path)-1]
	return len(es) > 0
}

// fill copies whatever out points to before it writes, so that defaults and earlier values stay as they were.
func (d *decoder) fill(es entries, out reflect.Value) {
	first, kind := es[0], out.Kind()
	switch {
	case kind == reflect.Pointer && out.Type().Elem().Kind() != reflect.String && first.isEmptyText():
		out.SetZero()
	case kind == reflect.Pointer:
		d.fill(es, detach(out))
	case kind == reflect.Interface && out.NumMethod() == 0:
		d.fillUntyped(es, out)
	case parsesJSON(out.Type()):
		d.fillByJSON(es, out)
	case parsesText(out.Type()) && !first.isSection():
		d.fillScalar(first, out)
	case kind == reflect.Slice && (first.isSection() || first.isEmptyText()):
		d.fillList(es, out)
	case kind == reflect.Slice:
		d.mustBe(first, "a list: [...] in a file, or items numbered from 0, as in "+d.key()+":0")
	case kind == reflect.Map && (first.kind() == object || first.isEmptyText()):
		d.fillMap(es, out)
	case kind == reflect.Struct && !parsesText(out.Type()) && first.kind() == object:
		d.fillStruct(es, out)
	case kind == reflect.Map || takesObject(out.Type()):
		d.mustBe(first, "an object")
	case first.isSection():
		d.mustBe(first, "a single value")
	default:
		d.fillScalar(first, out)
	}
}

func (d *decoder) fillScalar(e entry, out reflect.Value) {
	if !parseScalar(e.value(), out) {
		d.mustBe(e, describe(out.Type()))
	}
}

func (d *decoder) fillUntyped(es entries, out reflect.Value) {
	first := es[0]
	if d.bareVariables && first.form != file && !first.isSection() && json.Valid([]byte(first.text)) {
		out.Set(reflect.ValueOf(json.RawMessage(first.text)))
		return
	}
	fresh := reflect.New(untyped(es)).Elem()
	d.fill(es, fresh)
	out.Set(fresh)
}

// detach points pointer at a copy of its value, and returns the copy.
func detach(pointer reflect.Value) reflect.Value {
	fresh := reflect.New(pointer.Type().Elem())
	if !pointer.IsNil() {
		fresh.Elem().Set(pointer.Elem())
	}
	pointer.Set(fresh)
	return fresh.Elem()
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// parsesText is true of a type that is written as one text, whatever its kind.
func parsesText(t reflect.Type) bool {
	return t == reflect.TypeFor[url.URL]() || t == reflect.TypeFor[[]byte]() ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// takesObject is true of a type that is filled key by key.
func takesObject(t reflect.Type) bool {
	t = indirect(t)
	return (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) && !parsesText(t) && !parsesJSON(t)
}

// untyped is what a key becomes in a field of type any.
func untyped(es entries) reflect.Type {
	switch kind := es[0].kind(); {
	case es.isList():
		return reflect.TypeFor[[]any]()
	case kind == object:
		return reflect.TypeFor[map[string]any]()
	case kind == number:
		return reflect.TypeFor[json.Number]()
	case kind == boolean:
		return reflect.TypeFor[bool]()
	default:
		return reflect.TypeFor[string]()
	}
}

func (d *decoder) fillStruct(es entries, out reflect.Value) {
	fields := d.fieldsOf(out.Type())
	given := d.shareOut(es, fields)
	for i, field := range fields {
		value := out.FieldByIndex(field.index)
		if field.isEmbeddedPointer() {
			detach(value)
		} else {
			d.decode(field.names[0], given[i], value)
		}
	}
}

// shareOut returns the children that each field takes, and notes those that none does.
func (d *decoder) shareOut(es entries, fields []field) []entries {
	given := make([]entries, len(fields))
	for child := range es.children() {
		taken := false
		for i, field := range fields {
			if field.takes(child.name) {
				given[i] = append(given[i], child)
				taken = true
			}
		}
		if !taken {
			d.ignore(child)
		}
	}
	return given
}

func (d *decoder) ignore(child entry) {
	if len(d.ignored) >= maxFindings {
		return
	}
	if child.form == variable && d.key() == "" {
		return // at the top, most variables are other programs'
	}
	d.ignored = append(d.ignored, ignoredKey{joinKey(d.key(), child.name), *child.source})
}

func joinKey(section, name string) string { return strings.TrimPrefix(section+":"+name, ":") }
