package suspect

import (
	"strings"
	"unicode"
)

type tokenKind int

const (
	nameToken   tokenKind = iota + 1 // a keyword, a parameter such as $1, or a name with its dots
	stringToken                      // a constant
	numberToken
	symbolToken   // an operator, a comma or a semicolon
	parenToken    // with what they enclose
	bracketsToken // likewise
)

// A token is a piece of SQL or PL/pgSQL.
type token struct {
	kind   tokenKind
	text   string   // a keyword in lower case, a symbol, or a constant's contents
	name   []string // the parts of a name
	inside tokens
}

type tokens []token

// word returns the token as a keyword or a symbol, or "" if it cannot be one.
func (t token) word() string {
	if t.kind == nameToken || t.kind == symbolToken {
		return t.text
	}
	return ""
}

// last returns the last part of a name.
func (t token) last() string {
	if len(t.name) == 0 {
		return ""
	}
	return t.name[len(t.name)-1]
}

// lex never fails: a function's body need not be valid, and what makes no sense is passed over later.
func lex(source string) tokens {
	open := []tokens{nil} // the groups that have begun, outermost first
	for source = skipSpace(source); source != "" || len(open) > 1; source = skipSpace(source) {
		top := len(open) - 1
		switch {
		case source == "" || source[0] == ')' || source[0] == ']':
			if top > 0 {
				outer := open[top-1]
				outer[len(outer)-1].inside, open = open[top], open[:top]
			}
			source = source[min(1, len(source)):]
		case source[0] == '(':
			open[top], source = append(open[top], token{kind: parenToken}), source[1:]
			open = append(open, nil)
		case source[0] == '[':
			open[top], source = append(open[top], token{kind: bracketsToken}), source[1:]
			open = append(open, nil)
		default:
			var t token
			t, source = lexOne(source)
			open[top] = open[top].add(t)
		}
	}
	return open[0]
}

// add appends a token. It joins the parts of a name, and makes "=" of IS DISTINCT FROM.
func (ts tokens) add(t token) tokens {
	n := len(ts)
	before := ts.at(n - 2)
	if before.kind == parenToken && len(before.inside) == 1 { // (row).field
		before = before.inside[0]
	}
	switch {
	case ts.at(n-1).word() == "." && before.kind == nameToken && t.kind == nameToken:
		return append(ts[:n-2], token{kind: nameToken, name: append(before.name, t.name...)})
	case ts.at(n-1).word() == "." && before.kind == nameToken && t.word() == "*":
		return append(ts[:n-2], token{kind: nameToken, name: append(before.name, "*")})
	case t.word() == "from" && ts.at(n-1).word() == "distinct" && ts.at(n-2).word() == "is":
		return append(ts[:n-2], token{kind: symbolToken, text: "="})
	case t.word() == "from" && ts.at(n-1).word() == "distinct" && ts.at(n-2).word() == "not" && n >= 3:
		return append(ts[:n-3], token{kind: symbolToken, text: "="})
	case t.word() == "in" && ts.at(n-1).word() == "not":
		return append(ts[:n-1], t)
	}
	return append(ts, t)
}

// skipSpace passes over white space and comments.
func skipSpace(source string) string {
	for depth := 0; source != ""; {
		switch {
		case strings.HasPrefix(source, "/*"):
			depth, source = depth+1, source[2:]
		case depth > 0 && strings.HasPrefix(source, "*/"):
			depth, source = depth-1, source[2:]
		case depth > 0 || source[0] <= ' ':
			source = source[1:]
		case strings.HasPrefix(source, "--"):
			_, source, _ = strings.Cut(source, "\n")
		default:
			return source
		}
	}
	return ""
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isNameRune(r rune) bool {
	return r == '_' || r > unicode.MaxASCII || unicode.IsLetter(r) || isDigit(r)
}

// span returns the length of the start of s in which every rune is ok.
func span(s string, ok func(rune) bool) int { return len(s) - len(strings.TrimLeftFunc(s, ok)) }

func lexOne(source string) (t token, rest string) {
	first := rune(source[0])
	tagEnd := 1 + span(source[1:], isNameRune)
	switch {
	case first == '\'':
		text, rest := unquote(source, false)
		return token{kind: stringToken, text: text}, rest
	case (first == 'e' || first == 'E') && strings.HasPrefix(source[1:], "'"):
		text, rest := unquote(source[1:], true)
		return token{kind: stringToken, text: text}, rest
	case first == '"':
		text, rest := unquote(source, false)
		return token{kind: nameToken, name: []string{text}}, rest
	case first == '$' && strings.HasPrefix(source[tagEnd:], "$"):
		text, rest, _ := strings.Cut(source[tagEnd+1:], source[:tagEnd+1])
		return token{kind: stringToken, text: text}, rest
	case isDigit(first):
		n := span(source, isNameRune)
		if strings.HasPrefix(source[n:], ".") && !strings.HasPrefix(source[n:], "..") {
			n += 1 + span(source[n+1:], isNameRune)
		}
		return token{kind: numberToken, text: source[:n]}, source[n:]
	case first == '$' || isNameRune(first):
		n := span(source, func(r rune) bool { return r == '$' || isNameRune(r) })
		text := strings.Map(foldASCII, source[:n])
		return token{kind: nameToken, text: text, name: []string{text}}, source[n:]
	}
	for _, symbol := range []string{"->>", "::", ":=", "=>", "->", "<>", "!=", "<=", ">=", "||", "@>", "<@", "&&", "<<", ">>", ".."} {
		if strings.HasPrefix(source, symbol) {
			return token{kind: symbolToken, text: symbol}, source[len(symbol):]
		}
	}
	return token{kind: symbolToken, text: source[:1]}, source[1:]
}

func foldASCII(r rune) rune {
	if r <= unicode.MaxASCII {
		return unicode.ToLower(r)
	}
	return r
}

// unquote reads up to the quote that source starts with. Of a backslash's escapes it keeps only quotes.
func unquote(source string, backslashes bool) (text, rest string) {
	var b strings.Builder
	for i := 1; i < len(source); i++ {
		more := i+1 < len(source)
		switch {
		case more && source[i+1] == source[0] && (source[i] == source[0] || backslashes && source[i] == '\\'):
			b.WriteByte(source[0])
			i++
		case more && backslashes && source[i] == '\\':
			b.WriteByte(' ')
			i++
		case source[i] == source[0]:
			return b.String(), source[i+1:]
		default:
			b.WriteByte(source[i])
		}
	}
	return b.String(), ""
}

// at returns the token at i, or the zero token.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

// from returns the tokens from i on, if there are any.
func (ts tokens) from(i int) tokens { return ts[min(i, len(ts)):] }

// skip passes over any of the words at the start.
func (ts tokens) skip(words vocabulary) tokens {
	for words.has(ts.at(0).word()) {
		ts = ts[1:]
	}
	return ts
}

// cut parts the tokens at the first of the words that is not inside a CASE. The word is "" if there is none.
func (ts tokens) cut(words vocabulary) (before tokens, word string, after tokens) {
	depth := 0
	for i, t := range ts {
		switch word := t.word(); {
		case word == "" || ts.at(i-1).word() == "as" && word != "select" && word != "with":
		case depth == 0 && words.has(word):
			return ts[:i], word, ts[i+1:]
		case word == "case":
			depth++
		case word == "end" && depth > 0:
			depth--
		}
	}
	return ts, "", nil
}

// A clause is the tokens that follow a word.
type clause struct {
	word string
	tokens
}

// clauses cuts at every one of the words. The first clause has no word.
func (ts tokens) clauses(words vocabulary) []clause {
	var all []clause
	for word := ""; ; {
		before, next, after := ts.cut(words)
		if all = append(all, clause{word, before}); next == "" {
			return all
		}
		word, ts = next, after
	}
}

// list cuts at commas.
func (ts tokens) list() []tokens {
	if len(ts) == 0 {
		return nil
	}
	var items []tokens
	for _, c := range ts.clauses(",") {
		items = append(items, c.tokens)
	}
	return items
}

// statements cuts at semicolons.
func (ts tokens) statements() []tokens {
	var all []tokens
	start := 0
	for i := 0; i <= len(ts); i++ {
		if i == len(ts) || ts[i].word() == ";" {
			if i > start {
				all = append(all, ts[start:i])
			}
			start = i + 1
		}
	}
	return all
}

// isQuery reports whether the tokens are a statement that gives rows.
func (ts tokens) isQuery() bool {
	if ts.at(0).kind == parenToken && (len(ts) == 1 || setOperators.has(ts[1].word())) {
		return ts[0].inside.isQuery()
	}
	return vocabulary("select with values table insert update delete merge").has(ts.at(0).word())
}

// walk calls visit for every token, at any depth.
func (ts tokens) walk(visit func(token)) {
	for _, t := range ts {
		visit(t)
		t.inside.walk(visit)
	}
}
