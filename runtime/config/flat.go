package config

import (
	"fmt"
	"strings"
)

// fromEnv reads NAME=value pairs, in which __ or : separates the levels of a name.
func fromEnv(env []string) (*node, error) {
	root := newObject("", "the environment")
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if err := root.set(strings.ReplaceAll(name, "__", ":"), value, "variable "+name, true); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// fromArgs reads the arguments of the form --A:B=value, and returns the others as they came.
func fromArgs(args []string) (root *node, rest []string, err error) {
	root = newObject("", "the arguments")
	for i, arg := range args {
		if arg == "--" {
			return root, append(rest, args[i:]...), nil
		}
		flag, value, hasValue := strings.Cut(arg, "=")
		key, isFlag := strings.CutPrefix(flag, "--")
		if !isFlag || !hasValue || !strings.Contains(key, ":") {
			rest = append(rest, arg)
		} else if err := root.set(key, value, "argument "+flag, false); err != nil {
			return nil, nil, err
		}
	}
	return root, rest, nil
}

// set stores one value. The last for a key wins, except that the order of variables means nothing,
// so two spellings that disagree are a conflict. It is no error yet: http_proxy and HTTP_PROXY often do.
func (n *node) set(key, value, origin string, unordered bool) error {
	path := strings.Split(key, ":")
	if len(path) > MaxDepth {
		return fmt.Errorf("%s: %w", origin, errTooDeep)
	}
	for i, name := range path {
		next := newObject(name, origin)
		if i == len(path)-1 {
			next = &node{kind: text, name: name, origin: origin, value: value}
		}
		if name == "0" && i > 0 {
			n.kind = indexed
		}
		switch old := n.children[strings.ToLower(name)]; {
		case old == nil:
		case old.isSection() && next.isSection():
			next = old
		case old.isSection() != next.isSection():
			conflict := fmt.Errorf("%s and %s make one key both a value and a section: remove one", old.origin, origin)
			if old.isSection() {
				next = old
			}
			if i > 0 { // at the top, a variable such as USER has nothing to do with User__Name
				next.conflict = conflict
			}
		case unordered && old.origin != origin && old.value != value:
			next.conflict = fmt.Errorf("%s and %s give one key two values: remove one", old.origin, origin)
		default:
			next.conflict = old.conflict
		}
		n.children[strings.ToLower(name)] = next
		n = next
	}
	return nil
}
