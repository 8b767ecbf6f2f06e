package sqltext

import (
	"fmt"
	"strings"
)

// MaxDepth is how deeply [Parse] lets parentheses, brackets and CASE nest. It
// bounds the stack of whoever walks the tokens, and how often they pass over each.
const MaxDepth = 200

// ErrTooDeep is returned by [Parse].
var ErrTooDeep = fmt.Errorf("parentheses or CASE nest more than %d deep", MaxDepth)

// A Token is a piece of SQL or PL/pgSQL, or a pair of parentheses with what they enclose.
type Token struct {
	Kind   Kind
	Text   string   // a keyword in lower case, a symbol, or a constant's contents
	Name   []string // the parts of a name, which dots join in the source
	Inside Tokens
	Offset int // of its first byte in the source
}

// Tokens are those at one depth, without white space and comments.
type Tokens []Token

// Words are keywords or symbols, parted by white space.
type Words string

// SetOperators join the branches of a query.
const SetOperators Words = "union intersect except"

// Has reports whether word is one of them.
func (w Words) Has(word string) bool {
	for each := range strings.FieldsSeq(string(w)) {
		if each == word {
			return true
		}
	}
	return false
}

// A group is a pair of parentheses or brackets that has begun, or else the whole source.
type group struct {
	tokens Tokens
	cases  int // that have begun in it and not ended
}

// Parse nests the pieces of source. The source need not be valid: a bracket that
// closes nothing is dropped, and the end closes whatever is open.
func Parse(source string) (Tokens, error) {
	open, depth := []group{{}}, 0 // the outermost group first
	closeGroup := func() {
		inner, outer := open[len(open)-1], open[len(open)-2].tokens
		outer[len(outer)-1].Inside, open, depth = inner.tokens, open[:len(open)-1], depth-1-inner.cases
	}
	for p := range Scan(source) {
		top := &open[len(open)-1]
		switch {
		case p.Kind == Space || p.Kind == Comment:
		case p.Text == ")" || p.Text == "]":
			if len(open) > 1 {
				closeGroup()
			}
		case p.Text == "(" || p.Text == "[":
			kind := Parens
			if p.Text == "[" {
				kind = Brackets
			}
			top.tokens = append(top.tokens, Token{Kind: kind, Offset: p.Offset})
			open, depth = append(open, group{}), depth+1
		default:
			depth += top.add(p.token())
		}
		if depth > MaxDepth {
			return nil, ErrTooDeep
		}
	}
	for len(open) > 1 {
		closeGroup()
	}
	return open[0].tokens, nil
}

// add appends a token, and returns by how much that changes the depth of CASE.
func (g *group) add(t Token) int {
	before := g.cases
	g.tokens = g.tokens.add(t)
	last := len(g.tokens) - 1
	switch word := g.tokens[last].Word(); {
	case word == ";":
		g.cases = 0
	case g.tokens.At(last-1).Word() == "as": // an alias
	case word == "case":
		g.cases++
	case word == "end" && g.cases > 0:
		g.cases--
	}
	return g.cases - before
}

func (p Piece) token() Token {
	t := Token{Kind: p.Kind, Text: p.Value(), Offset: p.Offset}
	if p.Kind == Name {
		if t.Name = []string{t.Text}; p.Text[0] == '"' {
			t.Text = "" // no keyword
		}
	}
	return t
}

// Word returns the token as a keyword or a symbol, or "" if it cannot be one.
func (t Token) Word() string {
	if t.Kind == Name || t.Kind == Symbol {
		return t.Text
	}
	return ""
}

// Last returns the last part of a name.
func (t Token) Last() string {
	if len(t.Name) == 0 {
		return ""
	}
	return t.Name[len(t.Name)-1]
}

// add appends a token. It joins the parts of a name, and makes "=" of IS DISTINCT FROM.
func (ts Tokens) add(t Token) Tokens {
	n := len(ts)
	before := ts.At(n - 2)
	if before.Kind == Parens && len(before.Inside) == 1 { // (row).field
		before = before.Inside[0]
	}
	switch {
	case ts.At(n-1).Word() == "." && before.Kind == Name && t.Kind == Name:
		return append(ts[:n-2], Token{Kind: Name, Offset: before.Offset, Name: append(before.Name, t.Name...)})
	case ts.At(n-1).Word() == "." && before.Kind == Name && t.Word() == "*":
		return append(ts[:n-2], Token{Kind: Name, Offset: before.Offset, Name: append(before.Name, "*")})
	case t.Word() == "from" && ts.At(n-1).Word() == "distinct" && ts.At(n-2).Word() == "is":
		return append(ts[:n-2], Token{Kind: Symbol, Offset: t.Offset, Text: "="})
	case t.Word() == "from" && ts.At(n-1).Word() == "distinct" && ts.At(n-2).Word() == "not" && n >= 3:
		return append(ts[:n-3], Token{Kind: Symbol, Offset: t.Offset, Text: "="})
	case t.Word() == "in" && ts.At(n-1).Word() == "not":
		return append(ts[:n-1], t)
	}
	return append(ts, t)
}

// At returns the token at i, or the zero token.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// From returns the tokens from i on, if there are any.
func (ts Tokens) From(i int) Tokens { return ts[min(i, len(ts)):] }

// Skip passes over any of the words at the start.
func (ts Tokens) Skip(words Words) Tokens {
	for words.Has(ts.At(0).Word()) {
		ts = ts[1:]
	}
	return ts
}

// Cut parts the tokens at the first of the words that is not inside a CASE. The word is "" if there is none.
func (ts Tokens) Cut(words Words) (before Tokens, word string, after Tokens) {
	depth := 0
	for i, t := range ts {
		switch word := t.Word(); {
		case word == "" || ts.At(i-1).Word() == "as" && word != "select" && word != "with":
		case depth == 0 && words.Has(word):
			return ts[:i], word, ts[i+1:]
		case word == "case":
			depth++
		case word == "end" && depth > 0:
			depth--
		}
	}
	return ts, "", nil
}

// A Clause is the tokens that follow a word.
type Clause struct {
	Word string
	Tokens
}

// Clauses cuts at every one of the words. The first clause has no word.
func (ts Tokens) Clauses(words Words) []Clause {
	var all []Clause
	for word := ""; ; {
		before, next, after := ts.Cut(words)
		if all = append(all, Clause{word, before}); next == "" {
			return all
		}
		word, ts = next, after
	}
}

// List cuts at commas.
func (ts Tokens) List() []Tokens {
	if len(ts) == 0 {
		return nil
	}
	var items []Tokens
	for _, c := range ts.Clauses(",") {
		items = append(items, c.Tokens)
	}
	return items
}

// Statements cuts at semicolons.
func (ts Tokens) Statements() []Tokens {
	var all []Tokens
	start := 0
	for i := 0; i <= len(ts); i++ {
		if i == len(ts) || ts[i].Word() == ";" {
			if i > start {
				all = append(all, ts[start:i])
			}
			start = i + 1
		}
	}
	return all
}

// IsQuery reports whether the tokens are a statement that gives rows.
func (ts Tokens) IsQuery() bool {
	if ts.At(0).Kind == Parens && (len(ts) == 1 || SetOperators.Has(ts[1].Word())) {
		return ts[0].Inside.IsQuery()
	}
	return Words("select with values table insert update delete merge").Has(ts.At(0).Word())
}

// Walk calls visit for every token, at any depth.
func (ts Tokens) Walk(visit func(Token)) {
	for _, t := range ts {
		visit(t)
		t.Inside.Walk(visit)
	}
}
