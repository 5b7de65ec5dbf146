package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// fillMap lays the keys of the sources over those of the default.
func (d *decoder) fillMap(es entries, out reflect.Value) {
	if es[0].isEmptyText() {
		out.Set(reflect.MakeMap(out.Type()))
		return
	}
	children := d.sortedChildren(es, indirect(out.Type().Elem()))
	fresh := reflect.MakeMapWithSize(out.Type(), len(children))
	defaults := map[string]reflect.Value{} // by folded key, since keys match in any letter case
	for name, value := range out.Seq2() {
		fresh.SetMapIndex(name, value)
		defaults[strings.ToLower(fmt.Sprint(name))] = name
	}

	// One pair serves every key, so that a large map costs no garbage.
	name := reflect.New(out.Type().Key()).Elem()
	value := reflect.New(out.Type().Elem()).Elem()
	for len(children) > 0 {
		first, same := children[0], children.namedAsFirst()
		children = children[len(same):]
		value.SetZero()
		if known, ok := defaults[strings.ToLower(first.name)]; ok {
			name.Set(known)
			value.Set(out.MapIndex(known))
		} else if !parseScalar(first.name, name) {
			d.fail("in %s has the key %q, which must be %s", first.origin, first.name, describe(name.Type()))
		}
		if d.decode(first.name, same, value) {
			fresh.SetMapIndex(name, value)
		}
	}
	out.Set(fresh)
}

// sortedChildren puts the entries of each key side by side, lowest source first.
func (d *decoder) sortedChildren(es entries, values reflect.Type) entries {
	children := make(entries, 0, es.count())
	for child := range es.children() {
		child.order = len(children)
		children = append(children, d.withWholeName(child, values))
	}
	slices.SortFunc(children, func(a, b entry) int { return cmp.Or(compareFold(a.name, b.name), a.order-b.order) })
	return children
}

func (es entries) namedAsFirst() entries {
	end := 1
	for end < len(es) && compareFold(es[end].name, es[0].name) == 0 {
		end++
	}
	return es[:end]
}

// withWholeName lets a map's key have colons, as "https://a.example" and "orders:read" do.
// A colon begins a new level only where the map's values have such a level.
func (d *decoder) withWholeName(e entry, values reflect.Type) entry {
	if e.below == "" {
		return e
	}
	whole := e
	for whole.below != "" {
		next := e.child(whole.below[1:], e.text)
		if d.isLevelOf(values, whole.name, next) {
			return whole
		}
		whole.name += ":" + next.name
		whole.below = next.below
	}
	if isStruct(values) && whole.kind() != object && !strings.Contains(whole.name, "://") {
		return e // "a:Typo" is a field that does not exist, not a name
	}
	return whole
}

// isLevelOf reports whether next, which follows name and a colon, is a key inside a value of that type.
func (d *decoder) isLevelOf(values reflect.Type, name string, next entry) bool {
	switch values.Kind() {
	case reflect.Struct:
		return isStruct(values) && slices.ContainsFunc(d.fieldsOf(values), func(f field) bool { return f.takes(next.name) })
	case reflect.Map, reflect.Interface:
		port, _, _ := strings.Cut(next.name, "/")
		inURL := strings.HasPrefix(next.name, "//") || strings.Contains(name, "://") && isIndex(port)
		return !inURL
	case reflect.Slice:
		isWholeList := next.below == "" && next.kind() == array // as in "db:5432": [...]
		return !parsesText(values) && isIndex(next.name) && !isWholeList
	default:
		return false
	}
}

// isStruct is true of a type that is filled field by field.
func isStruct(t reflect.Type) bool { return t.Kind() == reflect.Struct && takesObject(t) }

// fillList begins with a file's array, with the default if the sources only amend its items, or else with nothing.
// Items that are given by number then amend that list, or lengthen it.
func (d *decoder) fillList(es entries, out reflect.Value) {
	var written entries
	amended := reflect.Zero(out.Type())
	if es[0].kind() == array {
		written, es = es[:1], es[1:]
	} else if es.amendsItems() {
		amended = out
	}
	numbered := map[string]entries{}
	for child := range es.children() {
		numbered[child.name] = append(numbered[child.name], child)
	}
	length := max(written.count(), amended.Len())
	for numbered[strconv.Itoa(length)] != nil {
		length++
	}
	list := reflect.MakeSlice(out.Type(), length, length)
	reflect.Copy(list, amended)

	var item entries // reused, so that a long list costs no garbage
	i := 0
	for child := range written.children() {
		item = append(item[:0], child)
		item = append(item, numbered[child.name]...)
		d.decode(child.name, item, list.Index(i))
		delete(numbered, child.name)
		i++
	}
	for ; i < length; i++ {
		name := strconv.Itoa(i)
		d.decode(name, numbered[name], list.Index(i))
		delete(numbered, name)
	}
	if len(numbered) > 0 {
		d.fail("in %s has no item %d: a list comes whole from one source, numbered from 0", es[len(es)-1].origin, length)
	}
	out.Set(list)
}
