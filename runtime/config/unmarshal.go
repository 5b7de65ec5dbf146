package config

import (
	"encoding/json"
	"reflect"
)

// parsesJSON is true of a type that decodes itself from JSON and not from text.
func parsesJSON(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) && !parsesText(t)
}

// fillByJSON has out decode itself. It drops the type's own error, which may quote a secret.
func (d *decoder) fillByJSON(es entries, out reflect.Value) {
	for _, text := range d.asJSON(es) {
		attempt := reflect.New(out.Type())
		attempt.Elem().Set(out)
		unshare(attempt.Elem())
		if json.Unmarshal(text, attempt.Interface()) == nil {
			out.Set(attempt.Elem())
			return
		}
	}
	d.mustBe(es[len(es)-1], "a valid "+out.Type().String())
}

// asJSON returns what es may mean, the likeliest first. A variable cannot say whether 30 is a number or text.
func (d *decoder) asJSON(es entries) [][]byte {
	first := es[0]
	if !first.isSection() {
		bare := []byte(first.value())
		quoted, _ := json.Marshal(first.value()) // text cannot fail
		if first.form == file && first.kind() == text {
			return [][]byte{quoted, bare}
		}
		return [][]byte{bare, quoted}
	}
	if len(es) == 1 && first.below == "" {
		return [][]byte{[]byte(first.literal())}
	}
	return [][]byte{d.merged(es, true), d.merged(es, false)}
}

// merged writes a section that comes from several sources as one JSON value.
func (d *decoder) merged(es entries, bareVariables bool) []byte {
	var value any
	d.bareVariables = bareVariables
	d.fill(es, reflect.ValueOf(&value).Elem())
	d.bareVariables = false
	text, _ := json.Marshal(value) // it holds only what JSON has
	return text
}

// unshare gives v copies of all that it points to. UnmarshalJSON writes through maps, slices and pointers,
// and those of a default are shared with every reader.
func unshare(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		unshare(detach(v))
	case reflect.Struct:
		for _, field := range v.Fields() {
			unshare(field)
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for _, item := range v.Seq2() {
			unshare(item)
		}
	case reflect.Map:
		fresh := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			fresh.SetMapIndex(key, value)
		}
		v.Set(fresh)
	}
}
