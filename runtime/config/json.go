package config

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A jsonFile is the text of one file while it is turned into nodes.
type jsonFile struct {
	name string
	data []byte
}

// fromJSON reads an object that may have comments, trailing commas and a byte order mark.
// Its errors give a position and never a value, which may be a secret.
func fromJSON(name string, raw []byte) (*node, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	file := jsonFile{name, append(data, '\n')} // hujson wants a last line comment to end
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, file.errorAt(0, errors.New("the file is empty: write {} for no settings"))
	}
	if offset := tooDeepAt(data); offset >= 0 {
		return nil, file.errorAt(offset, errTooDeep)
	}
	value, err := hujson.Parse(file.data)
	if err != nil {
		message, _, quotesValue := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal")
		if quotesValue {
			message += `invalid value: text needs double quotes, with \\ for each backslash`
		}
		return nil, fmt.Errorf("%s: %s", name, message)
	}
	if value.Value.Kind() != '{' {
		return nil, file.errorAt(value.StartOffset, errors.New("the top level must be an object, such as {}"))
	}
	root := newObject("", name)
	return root, file.fill(root, value, 0)
}

// fill gives n the value. An object's members join any that an "A:B" key has put there.
func (f jsonFile) fill(n *node, value hujson.Value, depth int) error {
	switch content := value.Value.(type) {
	case *hujson.Object:
		for _, member := range content.Members {
			if err := f.fillMember(n, member, depth); err != nil {
				return err
			}
		}
	case *hujson.Array:
		n.kind = array
		for i, element := range content.Elements {
			child := f.newNode(strconv.Itoa(i), element)
			n.children[child.name] = child
			if err := f.fill(child, element, depth+1); err != nil {
				return err
			}
		}
	case hujson.Literal:
		var err error
		n.value, err = f.text(value)
		n.kind = literalKinds[content.Kind()]
		return err
	}
	return nil
}

var literalKinds = [...]kind{'n': null, '"': text, '0': number, 't': boolean, 'f': boolean}

func (f jsonFile) fillMember(n *node, member hujson.ObjectMember, depth int) error {
	key, err := f.text(member.Name)
	if err != nil {
		return err
	}
	path := strings.Split(key, ":")
	if depth += len(path); depth > MaxDepth {
		return f.errorAt(member.Name.StartOffset, errTooDeep)
	}
	for i, name := range path {
		last, folded := i == len(path)-1, strings.ToLower(name)
		child := n.children[folded]
		switch {
		case child == nil && last:
			child = f.newNode(name, member.Value)
		case child == nil:
			child = newObject(name, f.name)
		case child.kind != object || last && (child.declared || member.Value.Value.Kind() != '{'):
			return f.errorAt(member.Name.StartOffset, fmt.Errorf("key %q is given twice (letter case does not count)", key))
		}
		child.declared = child.declared || last
		n.children[folded] = child
		n = child
	}
	return f.fill(n, member.Value, depth)
}

func (f jsonFile) newNode(name string, value hujson.Value) *node {
	if _, isLiteral := value.Value.(hujson.Literal); isLiteral {
		return &node{name: name, origin: f.name}
	}
	return newObject(name, f.name)
}

func (f jsonFile) text(value hujson.Value) (string, error) {
	literal, _ := value.Value.(hujson.Literal)
	switch {
	case !utf8.Valid(literal):
		return "", f.errorAt(value.StartOffset, errors.New("invalid UTF-8: save the file as UTF-8"))
	case literal.Kind() == '"' && !bytes.ContainsRune(literal, '\\'):
		return string(literal[1 : len(literal)-1]), nil
	default:
		return literal.String(), nil
	}
}

func (f jsonFile) errorAt(offset int, err error) error {
	before := f.data[:offset]
	line, column := 1+bytes.Count(before, []byte("\n")), offset-bytes.LastIndexByte(before, '\n')
	return fmt.Errorf("%s: line %d, column %d: %w", f.name, line, column, err)
}

// tooDeepAt returns the offset of the first bracket past MaxDepth, or -1.
// It runs before hujson, which recurses without a limit.
func tooDeepAt(data []byte) int {
	skip := func(from int, end string) int {
		body, _, _ := bytes.Cut(data[from:], []byte(end))
		return from + len(body) + len(end) - 1
	}
	for i, depth := 0, 0; i < len(data); i++ {
		switch {
		case data[i] == '{' || data[i] == '[':
			if depth++; depth > MaxDepth {
				return i
			}
		case data[i] == '}' || data[i] == ']':
			depth--
		case data[i] == '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case bytes.HasPrefix(data[i:], []byte("//")):
			i = skip(i+2, "\n")
		case bytes.HasPrefix(data[i:], []byte("/*")):
			i = skip(i+2, "*/")
		}
	}
	return -1
}
