package config

import (
	"encoding/json"
	"strconv"
	"strings"
)

// This file reads JSON that fromJSON has checked. Each json string runs on to the end of its file.

// members steps through an object or an array. After each next, the caller moves rest past the value.
type members struct {
	isArray bool
	count   int
	key     string
	start   string // the text from the key on
	rest    string // the text from the value on
}

func newMembers(json string) members { return members{isArray: json[0] == '[', rest: json[1:]} }

func (m *members) next() bool {
	m.rest = skipSeparators(m.rest)
	m.start = m.rest
	if m.rest[0] == '}' || m.rest[0] == ']' {
		return false
	}
	if m.isArray {
		m.key = strconv.Itoa(m.count)
	} else {
		length := stringLength(m.rest)
		m.key = unquote(m.rest[:length])
		m.rest = skipSeparators(m.rest[length:])
	}
	m.count++
	return true
}

func skipSeparators(json string) string {
	for json[0] <= ' ' || json[0] == ',' || json[0] == ':' {
		json = json[1:]
	}
	return json
}

func jsonKind(json string) kind {
	switch json[0] {
	case '{':
		return object
	case '[':
		return array
	case '"':
		return text
	case 'n':
		return null
	case 't', 'f':
		return boolean
	default:
		return number
	}
}

// skipValue returns the text after the value that json starts with.
func skipValue(json string) string {
	for i, depth := 0, 0; ; i++ {
		switch c := json[i]; {
		case depth == 0 && (c <= ' ' || c == ',' || c == '}' || c == ']'):
			return json[i:]
		case c == '"':
			i += stringLength(json[i:]) - 1
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
}

// stringLength counts the quotes too.
func stringLength[T string | []byte](json T) int {
	i := 1
	for ; i < len(json) && json[i] != '"'; i++ {
		if json[i] == '\\' {
			i++
		}
	}
	return min(i+1, len(json))
}

// unquote returns a string's content, and any other literal as it is.
func unquote(literal string) string {
	switch {
	case literal[0] != '"':
		return literal
	case !strings.Contains(literal, `\`):
		return literal[1 : len(literal)-1]
	}
	var content string
	_ = json.Unmarshal([]byte(literal), &content) // it has been checked
	return content
}
