package config

import (
	"errors"
	"fmt"
	"maps"
	"strings"
)

// MaxDepth is how many levels a key may have.
const MaxDepth = 64

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)

type kind uint8

const (
	null kind = iota
	text
	number
	boolean
	object
	array   // a JSON array; its children are named 0, 1, ...
	indexed // variables or arguments that include A:0: a list, unless they amend an object
)

// A node is one key of a source or of the merged tree. Once a source is built, its nodes never change.
type node struct {
	kind     kind
	name     string // as spelled; children holds it under its lower-case form
	origin   string // the file, variable or argument, for errors
	value    string
	children map[string]*node
	declared bool  // an object written out in a file, not only implied by an "A:B" key
	conflict error // an ambiguity that matters only if a program reads this key
}

func (n *node) isSection() bool { return n.kind >= object }

func newObject(name, origin string) *node {
	return &node{kind: object, name: name, origin: origin, children: map[string]*node{}}
}

// find follows a key such as "A:B". A missing or null key gives nil.
func (n *node) find(key string) (*node, error) {
	if key == "" {
		return n, nil
	}
	for name := range strings.SplitSeq(key, ":") {
		if n.conflict != nil {
			return nil, n.conflict
		}
		if n = n.children[strings.ToLower(name)]; n == nil || n.kind == null {
			return nil, nil
		}
	}
	return n, nil
}

// merge lays the sources over each other, lowest first, and changes none of them.
// Objects merge by key and keep their first spelling. Anything else, lists included, comes whole from the highest.
func merge(layers []*node) *node {
	var run []*node // the layers since the last one that replaced what was below it
	for _, layer := range layers {
		if len(run) == 0 || run[0].kind != object || (layer.kind != object && layer.kind != indexed) {
			run = run[:0]
		}
		run = append(run, layer)
	}
	if len(layers) == 1 {
		return layers[0]
	}
	merged := *run[0]
	merged.name = layers[0].name
	if len(run) == 1 {
		return &merged
	}
	byKey := map[string][]*node{}
	for _, layer := range run {
		merged.conflict = errors.Join(merged.conflict, layer.conflict)
		for key, child := range layer.children {
			byKey[key] = append(byKey[key], child)
		}
	}
	merged.children = make(map[string]*node, len(byKey))
	for key, children := range byKey {
		merged.children[key] = merge(children)
	}
	return &merged
}

// without returns a copy of an object that lacks the children for which drop is true.
func (n *node) without(drop func(key string, child *node) bool) *node {
	kept := *n
	kept.children = maps.Clone(n.children)
	maps.DeleteFunc(kept.children, drop)
	return &kept
}
