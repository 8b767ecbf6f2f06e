package check

import (
	"errors"
	"strconv"
	"strings"
)

// A node is a part of the tree that the server prints for a parsed statement:
//
//	{OPEXPR :opno 410 :args ({VAR :varno 1 ...} {PARAM :paramid 1 ...}) :location 25}
//
// It is a structure with a tag and fields, a list of items, or a word. Nil stands for "<>",
// and for a field that this version of the server does not have. Every method accepts nil.
type node struct {
	tag    string
	names  []string // of a structure's fields
	values []*node  // of those fields, or a list's items
	word   string
}

func (n *node) is(tag string) bool { return n != nil && n.tag == tag }

func (n *node) field(name string) *node {
	if n != nil {
		for i := range n.names {
			if n.names[i] == name {
				return n.values[i]
			}
		}
	}
	return nil
}

// children returns the items of a list, or the values of a structure's fields.
func (n *node) children() []*node {
	if n == nil {
		return nil
	}
	return n.values
}

func (n *node) list(name string) []*node { return n.field(name).children() }

func (n *node) text(name string) string {
	if field := n.field(name); field != nil {
		return field.word
	}
	return ""
}

// number returns 0 for a field that is missing.
func (n *node) number(name string) int {
	number, _ := strconv.Atoi(n.text(name))
	return number
}

func (n *node) oid(name string) uint32 {
	oid, _ := strconv.ParseUint(n.text(name), 10, 32)
	return uint32(oid)
}

// location returns the byte of the statement at which the node, or else a part of it, was
// written. It is -1 for what comes from a view, a policy or a default.
func (n *node) location() int {
	if n.field("location") != nil && n.number("location") >= 0 {
		return n.number("location")
	}
	for _, child := range n.children() {
		if at := child.location(); at >= 0 {
			return at
		}
	}
	return -1
}

var errTree = errors.New("the server's parse tree cannot be read")

// parseTree reads what the server prints under debug_print_rewritten.
func parseTree(text string) (*node, error) {
	r := treeReader{rest: text}
	n := r.value(r.next())
	if r.broken || r.next() != "" {
		return nil, errTree
	}
	return n, nil
}

type treeReader struct {
	rest   string
	broken bool
}

// next returns a bracket or a word, or "" at the end. A backslash makes any character part of a word.
func (r *treeReader) next() string {
	s := strings.TrimLeft(r.rest, " \n")
	n := 0
	for n < len(s) && strings.IndexByte(" \n(){}", s[n]) < 0 {
		if s[n] == '\\' {
			n++
		}
		n++
	}
	n = min(max(n, 1), len(s))
	r.rest = s[n:]
	return s[:n]
}

// value reads what begins with the word first.
func (r *treeReader) value(first string) *node {
	switch first {
	case "<>":
		return nil
	case "", ")", "}":
		r.broken = true
		return nil
	case "(":
		list := &node{}
		for word := r.next(); word != ")" && !r.broken; word = r.next() {
			list.values = append(list.values, r.value(word))
		}
		return list
	case "{":
		n := &node{tag: r.next()}
		for word := r.next(); word != "}" && !r.broken; word = r.next() {
			name, isName := strings.CutPrefix(word, ":")
			if !isName { // the rest of a value of several words, such as a constant's bytes
				r.value(word)
				continue
			}
			n.names, n.values = append(n.names, name), append(n.values, r.value(r.next()))
		}
		return n
	}
	// The server wraps its lines at any space, even one inside a name.
	return &node{word: strings.ReplaceAll(first, "\n", " ")}
}
