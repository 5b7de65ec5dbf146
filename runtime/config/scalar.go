package config

import (
	"cmp"
	"encoding"
	"encoding/base64"
	"io/fs"
	"math"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// parseScalar sets out from text, and reports whether the text fits its type. If not, out is of no use.
func parseScalar(value string, out reflect.Value) bool {
	trimmed := strings.TrimSpace(value)
	var err error
	switch target := out.Addr().Interface().(type) {
	case *time.Duration:
		*target, err = parseDuration(trimmed)
	case *time.Time:
		*target, err = time.Parse(time.RFC3339, trimmed)
	case *[]byte:
		*target, err = base64.StdEncoding.DecodeString(trimmed)
	case *url.URL:
		err = target.UnmarshalBinary([]byte(trimmed))
	case *fs.FileMode:
		// Without its zero, 440 could be either octal or what YAML makes of 0670.
		mode, err := strconv.ParseUint(trimmed, 0, 9)
		*target = fs.FileMode(mode)
		return err == nil && strings.HasPrefix(trimmed, "0")
	case encoding.TextUnmarshaler:
		out.SetZero() // it must not write through to the default
		err = target.UnmarshalText([]byte(value))
	default:
		return parseBasic(value, out)
	}
	return err == nil
}

// parseBasic is parseScalar by the kind of out.
func parseBasic(value string, out reflect.Value) bool {
	trimmed := strings.TrimSpace(value)
	whole := strings.TrimSuffix(trimmed, ".0") // as tools that know only floats write it; 1.000 could be a thousand
	switch {
	case out.Kind() == reflect.String:
		out.SetString(strings.Clone(value)) // or it would keep its whole file in memory
		return true
	case out.Kind() == reflect.Bool:
		parsed, err := strconv.ParseBool(strings.ToLower(trimmed))
		out.SetBool(parsed)
		return err == nil
	case out.CanFloat():
		parsed, err := strconv.ParseFloat(trimmed, out.Type().Bits())
		out.SetFloat(parsed)
		return err == nil && !math.IsNaN(parsed)
	case out.CanInt():
		parsed, err := strconv.ParseInt(whole, 10, out.Type().Bits())
		out.SetInt(parsed)
		return err == nil
	case out.CanUint():
		parsed, err := strconv.ParseUint(whole, 10, out.Type().Bits())
		out.SetUint(parsed)
		return err == nil
	default:
		return false
	}
}

// describe says what text parseScalar takes for a type.
func describe(t reflect.Type) string {
	zero := reflect.New(t)
	switch zero.Interface().(type) {
	case *time.Duration:
		return `a duration, such as "30s", "00:00:30" or, with days, "1.02:00:00"`
	case *time.Time:
		return `a time with its zone, such as "2030-01-31T12:00:00+08:00"`
	case *[]byte:
		return "base64"
	case *url.URL:
		return "a URL"
	case *fs.FileMode:
		return `permissions in octal, as text with a leading zero, such as "0640"`
	case encoding.TextUnmarshaler:
		return "a valid " + t.String()
	}
	switch value := zero.Elem(); {
	case t.Kind() == reflect.Bool:
		return "true or false"
	case value.CanFloat():
		return "a number, such as 1.5"
	case value.CanInt() || value.CanUint():
		return "a whole number that fits in " + t.Kind().String()
	default:
		return "left out: config cannot fill a " + t.String()
	}
}

// parseDuration takes Go's form, and .NET's [-][d.]hh:mm:ss[.fraction]. It refuses those that .NET reads
// against most people's intent: there "30" and "30:00:00" are 30 days, and "00:30" is 30 minutes.
func parseDuration(value string) (time.Duration, error) {
	unsigned := strings.TrimPrefix(value, "-")
	days, clock := "", unsigned
	if dot := strings.Index(unsigned, "."); dot > 0 && dot < strings.Index(unsigned, ":") {
		days, clock = unsigned[:dot], unsigned[dot+1:]
	}
	at, err := time.Parse("15:4:5", clock)
	wholeDays, daysErr := strconv.ParseUint(cmp.Or(days, "0"), 10, 16)
	if err != nil || daysErr != nil {
		return time.ParseDuration(value)
	}
	length := time.Duration(wholeDays)*24*time.Hour + at.Sub(at.Truncate(24*time.Hour))
	if unsigned != value {
		length = -length
	}
	return length, nil
}
