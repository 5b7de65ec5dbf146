package config

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// decode writes n over the default in out. Whatever out points to is copied first, so that defaults
// and earlier values stay as they were. Errors name the key and its source, never the value.
func decode(n *node, key string, out reflect.Value) error {
	if n == nil || n.kind == null {
		return nil
	}
	if n.conflict != nil {
		return fmt.Errorf("%s: %w", key, n.conflict)
	}
	wrong := func(want string) error { return fmt.Errorf("%s in %s must be %s", key, n.origin, want) }
	parser, parsesText := out.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case parsesText && !n.isSection():
		out.SetZero()
		if parser.UnmarshalText([]byte(n.value)) != nil {
			return wrong("a valid " + out.Type().String())
		}
	case out.Kind() == reflect.Pointer:
		fresh := reflect.New(out.Type().Elem())
		if !out.IsNil() {
			fresh.Elem().Set(out.Elem())
		}
		out.Set(fresh)
		return decode(n, key, fresh.Elem())
	case out.Kind() == reflect.Interface && out.NumMethod() == 0:
		fresh := reflect.New(untyped[n.kind]).Elem()
		err := decode(n, key, fresh)
		out.Set(fresh)
		return err
	case out.Kind() == reflect.Slice:
		return decodeList(n, key, out)
	case out.Kind() == reflect.Map || out.Kind() == reflect.Struct:
		if !n.isSection() || n.kind == array {
			return wrong("an object")
		}
		if out.Kind() == reflect.Map {
			return decodeMap(n, key, out)
		}
		if parsesText {
			return wrong("a single value")
		}
		return decodeStruct(n, key, out)
	case n.isSection():
		return wrong("a single value")
	default:
		if want, ok := decodeScalar(n.value, out); !ok {
			return wrong(want)
		}
	}
	return nil
}

// untyped is what each kind of node becomes in a field of type any.
var untyped = [...]reflect.Type{
	text:    reflect.TypeFor[string](),
	number:  reflect.TypeFor[json.Number](),
	boolean: reflect.TypeFor[bool](),
	object:  reflect.TypeFor[map[string]any](),
	array:   reflect.TypeFor[[]any](),
	indexed: reflect.TypeFor[[]any](),
}

func decodeStruct(n *node, key string, out reflect.Value) error {
	for field, value := range out.Fields() {
		name := field.Tag.Get("config")
		var err error
		switch embedded := field.Anonymous && name == ""; {
		case embedded && value.Kind() == reflect.Struct:
			err = decodeStruct(n, key, value)
		case !field.IsExported() || name == "-":
		case embedded && value.Kind() == reflect.Pointer:
			err = decode(n, key, value)
		default:
			name = cmp.Or(name, field.Name)
			err = decode(n.children[strings.ToLower(name)], join(key, name), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func decodeMap(n *node, key string, out reflect.Value) error {
	fresh := reflect.MakeMapWithSize(out.Type(), len(n.children))
	defaults := map[string]reflect.Value{} // by folded key, since keys match in any letter case
	for name, value := range out.Seq2() {
		fresh.SetMapIndex(name, value)
		defaults[strings.ToLower(fmt.Sprint(name))] = name
	}
	for folded, child := range n.children {
		if child.kind == null {
			continue
		}
		name, value, childKey := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem(), join(key, child.name)
		if known, ok := defaults[folded]; ok {
			name.Set(known)
			value.Set(out.MapIndex(known))
		} else if err := decode(&node{kind: text, origin: child.origin, value: child.name}, "the name of "+childKey, name); err != nil {
			return err
		}
		if err := decode(child, childKey, value); err != nil {
			return err
		}
		fresh.SetMapIndex(name, value)
	}
	out.Set(fresh)
	return nil
}

func decodeList(n *node, key string, out reflect.Value) error {
	if !n.isSection() {
		return fmt.Errorf("%s in %s must be a list: [...] in a file, or items numbered from 0, as in %s:0", key, n.origin, key)
	}
	out.Set(reflect.MakeSlice(out.Type(), len(n.children), len(n.children)))
	for i := range out.Len() {
		index := strconv.Itoa(i)
		item := n.children[index]
		if item == nil {
			return fmt.Errorf("%s in %s has no item %d: a list comes whole from one source, numbered from 0", key, n.origin, i)
		}
		if err := decode(item, join(key, index), out.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// decodeScalar parses text as out's type, and says what that type takes.
func decodeScalar(value string, out reflect.Value) (want string, ok bool) {
	trimmed := strings.TrimSpace(value)
	whole := strings.TrimSuffix(trimmed, ".0") // as tools that know only floats write it; 1.000 could be a thousand
	switch {
	case out.Kind() == reflect.String:
		out.SetString(value)
		return "text", true
	case out.Type() == reflect.TypeFor[time.Duration]():
		parsed, err := time.ParseDuration(trimmed)
		out.SetInt(int64(parsed))
		return `a duration with its unit, such as "30s"`, err == nil
	case out.Kind() == reflect.Bool:
		parsed, err := strconv.ParseBool(strings.ToLower(trimmed))
		out.SetBool(parsed)
		return "true or false", err == nil
	case out.CanInt():
		parsed, err := strconv.ParseInt(whole, 10, out.Type().Bits())
		out.SetInt(parsed)
		return "a whole number that fits in " + out.Kind().String(), err == nil
	case out.CanUint():
		parsed, err := strconv.ParseUint(whole, 10, out.Type().Bits())
		out.SetUint(parsed)
		return "a whole number that fits in " + out.Kind().String(), err == nil
	case out.CanFloat():
		parsed, err := strconv.ParseFloat(trimmed, out.Type().Bits())
		out.SetFloat(parsed)
		return "a number, such as 1.5", err == nil && !math.IsNaN(parsed)
	default:
		return "left out: config cannot fill a " + out.Type().String(), false
	}
}

func join(key, name string) string {
	if key == "" {
		return name
	}
	return key + ":" + name
}
