package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const space = " \t\r\n"

// fromJSON checks an object that may have comments, trailing commas and a byte order mark.
// Its errors give a position and never a value, which may be a secret.
func fromJSON(name string, raw []byte) (entry, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return entry{}, fmt.Errorf("%s: %w", name, err)
	}
	root, offset, err := checkFile(data)
	if err != nil {
		before := data[:offset]
		line := 1 + bytes.Count(before, []byte("\n"))
		column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
		return entry{}, fmt.Errorf("%s: line %d, column %d: %w", name, line, column, err)
	}
	return entry{source: &source{origin: name}, text: root}, nil
}

// checkFile returns data as plain JSON, or its first fault and where that is.
func checkFile(data []byte) (root string, offset int, err error) {
	if offset, err := standardize(data); err != nil {
		return "", offset, err
	}
	if offset, err := checkSyntax(data); err != nil {
		return "", offset, err
	}
	root = strings.TrimLeft(string(data), space)
	keys := keyChecker{seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}}
	rest, err := keys.check(root, 0, 0)
	return root, len(data) - len(rest), err
}

// standardize turns comments and trailing commas into spaces, so that positions stay.
func standardize(data []byte) (offset int, err error) {
	depth := 0
	last := byte('[') // the latest byte that is not space
	comma := -1       // where that is, if it is a comma after a value
	for i := 0; i < len(data); i++ {
		length := commentLength(data[i:])
		if length < 0 {
			return i, errors.New("the comment is not closed")
		}
		blank(data[i : i+length])
		switch data[i] {
		case ' ', '\t', '\r', '\n':
			continue
		case ',':
			if last != '[' && last != '{' {
				comma = i
			}
		case '{', '[':
			depth++
			if depth > maxDepth {
				return i, errTooDeep
			}
		case '}', ']':
			depth--
			if comma >= 0 {
				data[comma] = ' '
			}
		case '"':
			literal := data[i : i+stringLength(data[i:])]
			if !utf8.Valid(literal) {
				return i, errors.New("invalid UTF-8: save the file as UTF-8")
			}
			i += len(literal) - 1
		}
		last = data[i]
		if last != ',' {
			comma = -1
		}
	}
	return 0, nil
}

// blank keeps the line breaks.
func blank(comment []byte) {
	for i, c := range comment {
		if c != '\n' {
			comment[i] = ' '
		}
	}
}

// commentLength is 0 if data starts with no comment, and -1 if with one that is not closed.
func commentLength(data []byte) int {
	switch {
	case len(data) < 2 || data[0] != '/':
	case data[1] == '/':
		if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
			return end
		}
		return len(data)
	case data[1] == '*':
		if end := bytes.Index(data[2:], []byte("*/")); end >= 0 {
			return end + 4
		}
		return -1
	}
	return 0
}

func checkSyntax(data []byte) (offset int, err error) {
	var syntax *json.SyntaxError
	switch content := bytes.TrimLeft(data, space); {
	case len(content) == 0:
		return 0, errors.New("the file is empty: write {} for no settings")
	case content[0] != '{':
		return len(data) - len(content), errors.New("the top level must be an object, such as {}")
	case json.Valid(data) || !errors.As(json.Unmarshal(data, new(struct{})), &syntax):
		return 0, nil
	// The library's own words quote the file.
	case strings.Contains(syntax.Error(), "unexpected end"):
		return len(data), errors.New("the file ends too soon")
	case strings.Contains(syntax.Error(), " after "):
		return int(syntax.Offset) - 1, errors.New("a comma, colon or bracket is missing or out of place")
	default:
		return int(syntax.Offset) - 1, errors.New(`invalid value or key: text needs double quotes, with \\ for each backslash`)
	}
}

// A keyChecker finds a key that is given twice, or has too many levels. It keeps only a hash of each.
type keyChecker struct {
	seed maphash.Seed
	seen map[uint64]struct{}
}

// check returns the text after the value that json starts with, or from the fault on.
func (k keyChecker) check(json string, parent uint64, depth int) (rest string, err error) {
	if jsonKind(json) < object {
		return skipValue(json), nil
	}
	type level struct {
		parent uint64
		name   string
	}
	members := newMembers(json)
	for members.next() {
		path, depth := parent, depth
		for name := range strings.SplitSeq(members.key, ":") {
			path = maphash.Comparable(k.seed, level{path, strings.ToLower(name)})
			depth++
			if depth > maxDepth {
				return members.start, errTooDeep
			}
		}
		if _, twice := k.seen[path]; twice {
			return members.start, fmt.Errorf("key %q is given twice (letter case does not count)", members.key)
		}
		if !members.isArray {
			k.seen[path] = struct{}{}
		}
		members.rest, err = k.check(members.rest, path, depth)
		if err != nil {
			return members.rest, err
		}
	}
	return members.rest[1:], nil
}
