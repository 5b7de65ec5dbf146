package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// A field of a struct, or of one that it embeds.
type field struct {
	index []int
	names []string // the keys that it takes
}

// isEmbeddedPointer is true of a field that takes no key. It comes before the fields that it leads to.
func (f field) isEmbeddedPointer() bool { return f.names == nil }

func (f field) takes(key string) bool {
	return slices.ContainsFunc(f.names, func(name string) bool { return compareFold(name, key) == 0 })
}

func (d *decoder) fieldsOf(t reflect.Type) []field {
	if fields, known := d.fields[t]; known {
		return fields
	}
	fields := listFields(t, nil)
	for i, f := range fields {
		if len(f.names) < 2 {
			continue
		}
		// A field gives up its own name if that is another's tag.
		hasThatName := func(other field) bool {
			return !other.isEmbeddedPointer() && strings.EqualFold(other.names[0], f.names[1])
		}
		if slices.ContainsFunc(fields, hasThatName) {
			fields[i].names = f.names[:1]
		}
	}
	d.fields[t] = fields
	return fields
}

// listFields names a field by its config tag, or else by both its json tag and its own name.
func listFields(t reflect.Type, parent []int) (fields []field) {
	for f := range t.Fields() {
		index := slices.Concat(parent, f.Index)
		name, _, _ := strings.Cut(f.Tag.Get("config"), ",")
		jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		embedded := f.Anonymous && name == "" && indirect(f.Type).Kind() == reflect.Struct
		switch {
		case embedded && f.Type.Kind() == reflect.Struct:
			fields = append(fields, listFields(f.Type, index)...)
		case !f.IsExported() || name == "-":
		case embedded:
			fields = append(fields, field{index: index})
			fields = append(fields, listFields(f.Type.Elem(), index)...)
		case name == "" && jsonName != "" && jsonName != "-": // json:"-" hides a password from output, not from us
			fields = append(fields, field{index, []string{jsonName, f.Name}})
		default:
			fields = append(fields, field{index, []string{cmp.Or(name, f.Name)}})
		}
	}
	return fields
}
